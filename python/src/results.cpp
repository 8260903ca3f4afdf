#include "results.hpp"

#include <lockstep/error.hpp>

#include "device_objects.hpp"

#include <nanobind/stl/string.h>

namespace lockstep::python {
namespace {

result checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return {nb::steal(made)};
}

}  // namespace

result to_python(array value) {
  const bool is_scalar = value.ndim() == 0 && detail::is_sole_owner(value);
  return checked(wrap(std::move(value), is_scalar));
}

result as_ndarray(array value) { return checked(wrap(std::move(value), false)); }

void write_all(const array& target, operand value) { target(ellipsis) = std::move(value); }

result deliver(array value, nb::handle out) {
  if (out.is_none()) return to_python(std::move(value));
  const array& target = to_target(out);
  if (target.shape() != value.shape())
    throw value_error("the result has shape " + to_string(value.shape()) + ", but out has shape " +
                      to_string(target.shape()));
  if (value.dtype() != target.dtype() &&
      !nb::bool_(numpy.can_cast(to_python(value.dtype()), to_python(target.dtype()), "same_kind")))
    throw type_error("the result is " + std::string{to_string(value.dtype())} + ", and cannot be written to out of " +
                     std::string{to_string(target.dtype())});
  write_all(target, std::move(value));
  return {nb::borrow(out)};
}

nb::tuple tuple_of(std::vector<array> values) {
  nb::list list;
  for (array& each : values) list.append(to_python(std::move(each)).value);
  return nb::tuple(list);
}

nb::object to_python(const shape& extents) {
  nb::object made = checked(PyTuple_New(std::ssize(extents))).value;
  for (Py_ssize_t k = 0; k < std::ssize(extents); ++k)
    PyTuple_SET_ITEM(made.ptr(), k, nb::int_(extents[k]).release().ptr());
  return made;
}

nb::object to_python(device on) {
  for (const auto& [known, its_object] : device_objects())
    if (known == on) return nb::borrow(its_object);
  nb::object made = hooks.device(on.id());
  device_objects().emplace_back(on, made.inc_ref());
  return made;
}

}  // namespace lockstep::python
