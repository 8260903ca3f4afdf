// What the package builds ndarray's methods and conversions from.
#include <lockstep/array/views.hpp>
#include <lockstep/detail/late_errors.hpp>

#include "binding.hpp"
#include "host_arrays.hpp"

namespace lockstep::python {
namespace {

/// Each item of a list as an ndarray: itself if it is one, and otherwise on the device of the first.
nb::list as_arrays(nb::handle list) {
  PyObject* const first = array_within(list.ptr());
  const host_data_scope scope{first != nullptr ? first : Py_None};
  nb::list arrays;
  for (const nb::handle item : to_items(list))
    arrays.append(is_array(item) ? nb::borrow(item) : to_python(to_array(item)).value);
  return arrays;
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  m.def("_item", [](nb::handle a) { return item_of(is_array(a) ? as_object(a.ptr())->value : to_array(a)); });
  m.def("_as_method", [](nb::handle function) { return nb::steal(PyInstanceMethod_New(function.ptr())); });
  m.def("_strides", strides_of);
  m.def("_contiguity", [](const array& a) {
    return std::pair{is_contiguous(a, storage_order::c), is_contiguous(a, storage_order::fortran)};
  });
  m.def("_is_writable", is_writable);
  m.def("_base", [](nb::handle a) -> nb::object {
    std::optional<array> whole = base(to_target(a));
    const nb::handle known{static_cast<PyObject*>(detail::wrapper_of(to_target(a)))};
    if (!whole || known.is(a)) return nb::none();  // an array that was given another shape is still the owner
    if (known.is_valid()) return nb::borrow(known);
    nb::object made = as_ndarray(std::move(*whole)).value;
    note_as_base(*as_object(made.ptr()));
    return made;
  });
  m.def(
      "_deliver",
      [](nb::handle value, nb::handle out) {
        return out.is_none() && is_array(value) ? result{nb::borrow(value)} : deliver(to_array(value), out);
      },
      "value"_a, "out"_a.none());
  m.def("_preview_error", [](nb::handle a) {
    const array& value = as_object(a.ptr())->value;
    await_unbounded_loops(value.device());
    detail::preview_error(value);
  });
  m.def("_holds_array", [](nb::handle a) { return array_within(a.ptr()) != nullptr; }, "a"_a.none());
  m.def("_as_arrays", as_arrays, nb::sig("def _as_arrays(items: OneOrMore[ArrayLike], /) -> list[ndarray]"));
  m.def("_download", download, nb::sig("def _download(a: ndarray, order: _Order, /) -> HostArray"));
  m.def("_require_bare_numbers", require_bare_numbers, "value"_a.none());
}

}  // namespace lockstep::python
