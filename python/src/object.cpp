#include "object.hpp"

#include <lockstep/error.hpp>

#include "spare_objects.hpp"

namespace lockstep::python {

PyObject* wrap(array value, bool is_scalar) noexcept {
  auto* const made = reinterpret_cast<ndarray_object*>(spare_objects::take(ndarray_type));
  if (made == nullptr) return nullptr;
  new (&made->value) array{std::move(value)};
  made->weak_references = nullptr;
  made->is_noted = false;
  made->is_scalar = is_scalar;
  return &made->header;
}

const array& to_target(nb::handle object) {
  const ndarray_object* const held = as_object(object.ptr());
  if (held == nullptr)
    throw type_error(std::string{"only a lockstep.ndarray can be written to, not a "} + Py_TYPE(object.ptr())->tp_name +
                     "; convert it with lockstep.asarray");
  if (held->is_scalar) throw type_error("a scalar is immutable, as in NumPy; make an array of it with lockstep.array");
  return held->value;
}

}  // namespace lockstep::python
