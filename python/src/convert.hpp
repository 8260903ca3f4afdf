// Python's objects as Lockstep's values. Host data goes to the device of the call's first Lockstep array, or else to
// the default device.
#pragma once

#include <lockstep/array/indexing.hpp>
#include <lockstep/array/reductions.hpp>

#include "object.hpp"

namespace lockstep::python {

/// The array, among the arguments of the present call, to whose device host data goes.
inline thread_local PyObject* first_array = nullptr;

/// While it lives, host data goes to the device of this object, if that is an array.
class host_data_scope {
public:
  explicit host_data_scope(PyObject* object) noexcept
      : outer_(std::exchange(first_array, as_object(object) != nullptr ? object : nullptr)) {}
  host_data_scope(const host_data_scope&) = delete;
  host_data_scope& operator=(const host_data_scope&) = delete;
  ~host_data_scope() { first_array = outer_; }

private:
  PyObject* outer_;
};

/// The first Lockstep array in nested lists, or null.
[[nodiscard]] PyObject* array_within(PyObject* object, int depth = 0);
[[nodiscard]] bool is_python_number(PyObject* object);
/// Whether an operator should take it, and not leave the operation to the object's own type.
[[nodiscard]] bool is_array_like(PyObject* object);
/// Whether it is one of NumPy's subclasses that has operators of its own, as a masked array or a quantity has.
[[nodiscard]] bool has_own_operators(PyObject* object);

/// A Lockstep array itself, or a copy of a NumPy array, a nested list or a number.
[[nodiscard]] array to_array(nb::handle object);
/// `asarray`: the object itself where that will do.
[[nodiscard]] array to_array(nb::handle object, std::optional<dtype> type, std::optional<device> on);
/// NumPy's `dtype=`: `value` itself, unless a type is given that it does not have.
[[nodiscard]] array as_type(array value, std::optional<dtype> type);

/// As `to_array`, but a Python number stays weak. It refers to `object`.
[[nodiscard]] operand to_operand(nb::handle object);
/// The slow part of `to_operand_with`.
[[nodiscard]] operand converted_operand(PyObject* object, PyObject* other);

/// One operand of two. Host data goes to the device of the other.
[[nodiscard]] inline operand to_operand_with(PyObject* object, PyObject* other) {
  if (const ndarray_object* const held = as_object(object)) return held->value;
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  return converted_operand(object, other);
}

/// A Python or NumPy number. It waits for an array of one element.
[[nodiscard]] scalar to_scalar(nb::handle object);
[[nodiscard]] index_mode to_mode(std::string_view name);
/// An integer or a sequence of them.
[[nodiscard]] shape to_shape(nb::handle object);
/// None, an integer or a sequence of them.
[[nodiscard]] axes to_axes(nb::handle object);
/// A `Device` or its name; None is the default device.
[[nodiscard]] device to_device(nb::handle object);
/// A tuple of the items of a sequence, or of a lone number.
[[nodiscard]] nb::tuple to_items(nb::handle object);

}  // namespace lockstep::python
