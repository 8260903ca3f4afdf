// The real and imaginary parts of a complex array. The core has no view of them, so a part is a read-only copy that
// remembers its array, and assignments and in-place operators write through to that.
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/sharing.hpp>
#include <lockstep/array/views.hpp>
#include <lockstep/error.hpp>

#include "ndarray.hpp"

namespace lockstep::python {
namespace {

array copy_of(const complex_part& part) { return part.is_imaginary ? imag(part.whole) : real(part.whole); }
array read_only(const array& a) { return broadcast_to(a, a.shape()); }

/// Whether the program can no longer reach the array, so that a plain copy of a part behaves as a view would.
bool is_temporary(PyObject* object) {
#if PY_VERSION_HEX >= 0x030e0000
  const bool is_unnamed = PyUnstable_Object_IsUniqueReferencedTemporary(object) != 0;
#else
  const bool is_unnamed = Py_REFCNT(object) == 1;
#endif
  return is_unnamed && detail::is_sole_owner(as_object(object)->value);
}

void assign(const complex_part& part, operand value) {
  write_all(part.whole, part.is_imaginary ? make_complex(real(part.whole), std::move(value))
                                          : make_complex(std::move(value), imag(part.whole)));
}

}  // namespace

PyObject* wrap_part(complex_part part) {
  auto link = std::make_unique<complex_part>(std::move(part));
  PyObject* const made = wrap(read_only(copy_of(*link)), false);
  if (made != nullptr) as_object(made)->part = link.release();
  return made;
}

PyObject* get_part(PyObject* self, void* is_imaginary) noexcept {
  return guarded([&] {
    const ndarray_object& object = *as_object(self);
    const bool is_complex = object.value.dtype() >= complex64, is_free = object.is_scalar || is_temporary(self);
    if (!is_complex && is_imaginary == nullptr) return Py_NewRef(self);
    complex_part part{object.value, is_imaginary != nullptr};
    if (is_complex && !is_free) return wrap_part(std::move(part));
    return wrap(is_free ? copy_of(part) : read_only(copy_of(part)), object.is_scalar);
  });
}

int set_part(PyObject* self, PyObject* value, void* is_imaginary) noexcept {
  return guarded([&] {
    const array& target = to_target(self);
    if (value == nullptr || (target.dtype() < complex64 && is_imaginary != nullptr))
      throw type_error("an array of " + std::string{to_string(target.dtype())} + " has no such part to set");
    if (target.dtype() < complex64) return set_subscript(self, Py_Ellipsis, value);
    assign({target, is_imaginary != nullptr}, operand_beside(value, self));
    return 0;
  });
}

void write_through(PyObject* self, const std::function<bool(PyObject* copy)>& write) {
  ndarray_object& object = *as_object(self);
  const result copy = as_ndarray(copy_of(*object.part));
  if (!write(copy.value.ptr())) throw nb::python_error();
  assign(*object.part, as_object(copy.value.ptr())->value);
  object.value = read_only(as_object(copy.value.ptr())->value);
}

LOCKSTEP_BINDINGS(m) {
  constexpr auto part_of = [](nb::handle given, void* is_imaginary) {
    const nb::object converted = is_array(given) ? nb::object{} : to_python(to_array(given)).value;
    PyObject* const made = get_part(converted ? converted.ptr() : given.ptr(), is_imaginary);
    if (made == nullptr) throw nb::python_error();
    return result{nb::steal(made)};
  };
  m.def("real", [=](nb::handle a) { return part_of(a, nullptr); }, "val"_a, "The real parts.");
  m.def("imag", [=](nb::handle a) { return part_of(a, Py_True); }, "val"_a, "The imaginary parts.");
}

}  // namespace lockstep::python
