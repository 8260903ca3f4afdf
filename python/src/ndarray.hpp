// The ndarray object, for the files that work below nanobind's dispatch because they must be quick.
#pragma once

#include <lockstep/array/sharing.hpp>

#include "binding.hpp"

namespace lockstep {

// As friends of `array` alone, these are not found for two operands.
array operator+(operand a, operand b);
array operator-(operand a, operand b);
array operator*(operand a, operand b);
array operator/(operand a, operand b);
array operator%(operand a, operand b);
array operator&(operand a, operand b);
array operator|(operand a, operand b);
array operator^(operand a, operand b);
array operator<<(operand a, operand b);
array operator>>(operand a, operand b);
array operator==(operand a, operand b);
array operator!=(operand a, operand b);
array operator<(operand a, operand b);
array operator<=(operand a, operand b);
array operator>(operand a, operand b);
array operator>=(operand a, operand b);

}  // namespace lockstep

namespace lockstep::python {

struct ndarray_object {
  PyObject header;
  array value;
  PyObject* weak_references;
  bool is_noted;   ///< it has been through `note_as_base`
  bool is_scalar;  ///< immutable, like NumPy's scalars: `+=` rebinds, and nothing else refers to its element
};

extern PyTypeObject* ndarray_type;

[[nodiscard]] inline ndarray_object* as_object(PyObject* object) {
  return Py_IS_TYPE(object, ndarray_type) ? reinterpret_cast<ndarray_object*>(object) : nullptr;
}

[[nodiscard]] inline bool is_integer_scalar(PyObject* object) {
  const ndarray_object* const held = as_object(object);
  return held != nullptr && held->is_scalar && held->value.dtype() != bool_ && held->value.dtype() <= uint64;
}

/// Before a view may be made of it: lets that view's `base` find this very object.
inline void note_as_base(ndarray_object& object) {
  if (std::exchange(object.is_noted, true) || detail::is_view(object.value)) return;
  if (void*& wrapper = detail::wrapper_of(object.value); wrapper == nullptr) wrapper = &object;
}

/// A new reference, or null with an error set.
[[nodiscard]] PyObject* wrap(array value, bool is_scalar) noexcept;
/// For the result of an operation, which is no view.
[[nodiscard]] inline PyObject* wrap_new(array value) {
  const bool is_scalar = value.ndim() == 0;
  return wrap(std::move(value), is_scalar);
}

/// While it lives, host data goes to the device of this object, if that is an array.
class beside {
public:
  explicit beside(PyObject* object) noexcept;
  beside(const beside&) = delete;
  beside& operator=(const beside&) = delete;
  ~beside();

private:
  PyObject* outer_;
};

/// Whether an operator should take it, and not leave the operation to the object's own type.
[[nodiscard]] bool is_array_like(PyObject* object);
/// Whether it is one of NumPy's subclasses that has operators of its own, as a masked array or a quantity has.
[[nodiscard]] bool has_own_operators(PyObject* object);
[[nodiscard]] bool is_numpy_scalar(PyObject* object);
[[nodiscard]] operand converted_operand(PyObject* object, PyObject* other);

/// One operand of two.
[[nodiscard]] inline operand operand_beside(PyObject* object, PyObject* other) {
  if (const ndarray_object* const held = as_object(object)) return held->value;
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  return converted_operand(object, other);
}

/// `asarray`: the object itself where that will do.
[[nodiscard]] array to_array(nb::handle object, std::optional<dtype> type, std::optional<device> on);
/// Waits for the only element, and gives it as a Python number.
[[nodiscard]] nb::object item_of(array a);
/// `target[...] = value`.
void write_all(const array& target, operand value);

/// A name of the package, for what is written in Python.
[[nodiscard]] nb::object package_attribute(const char* module, const char* name);

/// Inside a `catch`: sets Python's error to what is being handled.
void set_python_error() noexcept;

/// The body of a type's slot.
template <class Body>
auto guarded(Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    set_python_error();
    if constexpr (std::is_pointer_v<decltype(body())>) {
      return nullptr;
    } else {
      return -1;
    }
  }
}

PyObject* get_subscript(PyObject* self, PyObject* given) noexcept;
int set_subscript(PyObject* self, PyObject* given, PyObject* value) noexcept;

/// Once the interpreter is ending, Python unwinds a daemon thread that asks for the GIL, which would abort the process
/// in a destructor or a slot. Such a thread sleeps here until the process ends, as it does by itself from Python 3.14.
[[noreturn]] void sleep_until_exit() noexcept;

/// Releases the GIL for as long as it lives.
class without_gil {
public:
  without_gil() noexcept : released_(PyEval_SaveThread()) {}
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;
  ~without_gil();

private:
  PyThreadState* released_;
};

/// Whether this thread is in a function of `while_loop` or `repeat`, whose arrays have no values to wait for.
inline thread_local bool in_explicit_loop = false;

/// All other work is queued in short slices, but a `while_loop` may never end.
void note_unbounded_loop(device on);
/// Before a wait, with the GIL: waits for such loops, on one device or on all, in a way that Ctrl-C can end.
void await_unbounded_loops(std::optional<device> on);

// In the order in which the module calls them.
void add_wait_hooks();
void add_errors(nb::module_& m);
void add_conversions(nb::module_& m);
void add_ndarray(nb::module_& m);
void add_ufunc_type(nb::module_& m);

}  // namespace lockstep::python
