// New arrays, reshaping and explicit loops. The package gives them NumPy's keywords.
#include <lockstep/array/creation.hpp>
#include <lockstep/array/loops.hpp>
#include <lockstep/array/views.hpp>

#include "binding.hpp"

namespace lockstep::python {
namespace {

/// `function` takes the state as a list, and returns a list.
detail::loop_function erased(nb::handle& function) {
  return {&function, [](void* context, std::vector<array>& state) {
            nb::list given;
            for (array& each : state) given.append(as_ndarray(std::move(each)).value);
            detail::operands next;
            const bool was_in_loop = std::exchange(in_explicit_loop, true);
            const nb::object results =
                nb::steal(PyObject_CallOneArg(static_cast<nb::handle*>(context)->ptr(), given.ptr()));
            in_explicit_loop = was_in_loop;
            if (!results.is_valid()) throw nb::python_error();
            const host_data_scope scope{PyList_GET_ITEM(given.ptr(), 0)};
            for (const nb::handle each : results)
              next.push_back(is_array(each) ? operand{array{as_object(each.ptr())->value}} : to_operand(each));
            return next;
          }};
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  m.def(
      "_asarray",
      [](nb::handle a, std::optional<dtype> type, std::optional<device> on) {
        return as_ndarray(to_array(a, type, on));
      },
      "a"_a.none(), "dtype"_a = nb::none(), "device"_a = nb::none());
  nb::enum_<storage_order>(m, "_Order")
      .value("C", storage_order::c)
      .value("F", storage_order::fortran)
      .value("K", storage_order::keep);
  m.def(
      "_copy", [](array a, storage_order order) { return as_ndarray(copy(std::move(a), order)); }, "a"_a,
      "order"_a = storage_order::c);
  m.def("_astype", [](array a, dtype type) { return astype(std::move(a), type); });
  m.def("_full", [](const shape& extents, operand value, std::optional<dtype> type, std::optional<device> on) {
    return as_ndarray(full(extents, std::move(value), type, on ? *on : default_device()));
  });
  m.def("_full_like",
        [](const array& model, operand value, std::optional<dtype> type, const std::optional<shape>& extents,
           std::optional<device> on) { return as_ndarray(full_like(model, std::move(value), type, extents, on)); });
  m.def("_arange", [](scalar start, scalar stop, scalar step, std::optional<dtype> type, std::optional<device> on) {
    return arange(start, stop, step, type, on ? *on : default_device());
  });
  m.def("_linspace",
        [](double start, double stop, std::int64_t count, dtype type, bool endpoint, std::optional<device> on) {
          return linspace(start, stop, count, type, endpoint, on ? *on : default_device());
        });

  m.def("_reshape", [](array a, const shape& extents) { return as_ndarray(reshape(std::move(a), extents)); });
  m.def("_ravel", [](const array& a, storage_order order) { return ravel(a, order); });
  m.def("_transpose", [](const array& a, const std::optional<std::vector<int>>& order) {
    return order ? transpose(a, *order) : transpose(a);
  });
  m.def("_broadcast_to", [](const array& a, const shape& extents) { return as_ndarray(broadcast_to(a, extents)); });

  m.def("_while_loop", [](nb::handle condition, nb::handle body, detail::operands start) {
    std::vector<array> state = detail::while_loop(erased(condition), erased(body), std::move(start));
    note_unbounded_loop(state[0].device());
    return state;
  });
  m.def("_repeat_loop", [](std::int64_t iterations, nb::handle body, detail::operands start) {
    return detail::repeat(iterations, erased(body), std::move(start));
  });
}

}  // namespace lockstep::python
