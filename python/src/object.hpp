// The Python object that holds an array.
#pragma once

#include <lockstep/array/sharing.hpp>

#include "dtypes.hpp"

namespace lockstep::python {

struct ndarray_object {
  PyObject header;
  array value;
  PyObject* weak_references;
  bool is_noted;   ///< it has been through `note_as_base`
  bool is_scalar;  ///< immutable, like NumPy's scalars: `+=` rebinds, and nothing else refers to its element
};

inline PyTypeObject* ndarray_type = nullptr;

[[nodiscard]] inline ndarray_object* as_object(PyObject* object) {
  return Py_IS_TYPE(object, ndarray_type) ? reinterpret_cast<ndarray_object*>(object) : nullptr;
}

[[nodiscard]] inline bool is_array(nb::handle object) { return as_object(object.ptr()) != nullptr; }

[[nodiscard]] inline bool is_integer_scalar(PyObject* object) {
  const ndarray_object* const held = as_object(object);
  return held != nullptr && held->is_scalar && is_integer(held->value.dtype());
}

/// Before a view may be made of it: lets that view's `base` find this very object.
inline void note_as_base(ndarray_object& object) {
  if (object.is_noted) return;
  object.is_noted = true;
  if (detail::is_view(object.value)) return;
  if (void*& wrapper = detail::wrapper_of(object.value); wrapper == nullptr) wrapper = &object;
}

/// A new reference, or null with an error set.
[[nodiscard]] PyObject* wrap(array value, bool is_scalar) noexcept;
/// For the result of an operation, which is no view.
[[nodiscard]] inline PyObject* wrap_new(array value) {
  const bool is_scalar = value.ndim() == 0;
  return wrap(std::move(value), is_scalar);
}

/// An array to write to, which only a Lockstep array can be.
[[nodiscard]] const array& to_target(nb::handle object);

}  // namespace lockstep::python
