// All that a file of bindings needs. It converts Lockstep's types, `std::optional` and `std::vector` itself.
//
// An argument is converted only once the function has been chosen, so that an error can say what is wrong with it.
// Functions therefore cannot be overloaded: take an `nb::handle`, and choose inside.
#pragma once

#include <lockstep/array/handle.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/array/reductions.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

namespace lockstep::python {

namespace nb = nanobind;
using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls): for the files that include this

/// Opens the function that adds a file's names to the module `m`. Those without a leading _ are `lockstep`'s.
#define LOCKSTEP_BINDINGS(m)                                \
  static void bind(nanobind::module_&);                     \
  static const lockstep::python::binder registration{bind}; \
  static void bind(nanobind::module_& m)

struct binder {
  explicit binder(void (*bind)(nb::module_&));
};

// From Python. Host data goes to the device of the call's first Lockstep array, or else to the default device.

[[nodiscard]] bool is_array(nb::handle object);
/// A Lockstep array itself, or a copy of a NumPy array, a nested list or a number.
[[nodiscard]] array to_array(nb::handle object);
/// The same, but a Python number stays weak. It refers to `object`.
[[nodiscard]] operand to_operand(nb::handle object);
/// An array to write to, which only a Lockstep array can be.
[[nodiscard]] const array& to_target(nb::handle object);
/// A Python or NumPy number. It waits for an array of one element.
[[nodiscard]] scalar to_scalar(nb::handle object);
[[nodiscard]] dtype to_dtype(nb::handle object);
[[nodiscard]] index_mode to_mode(std::string_view name);
/// An integer or a sequence of them.
[[nodiscard]] shape to_shape(nb::handle object);
/// None, an integer or a sequence of them.
[[nodiscard]] axes to_axes(nb::handle object);
/// A `Device` or its name; None is the default device.
[[nodiscard]] device to_device(nb::handle object);
/// A tuple of the items of a sequence, or of a lone number.
[[nodiscard]] nb::tuple to_items(nb::handle object);

// To Python.

/// A Python object that is an ndarray.
struct result {
  nb::object value;
};

/// What returning an `array` does: one with no axes, and of which there is no other view, becomes an immutable scalar.
[[nodiscard]] result to_python(array value);
/// Never a scalar: for what `zeros(())` and its likes return.
[[nodiscard]] result as_ndarray(array value);
/// NumPy's `out=`. Writes the value there and returns `out`; or, if that is None, returns the value.
[[nodiscard]] result deliver(array value, nb::handle out);
/// NumPy's `dtype=`: `value` itself, unless a type is given that it does not have.
[[nodiscard]] array as_type(array value, std::optional<dtype> type);
[[nodiscard]] nb::tuple tuple_of(std::vector<array> values);
[[nodiscard]] nb::object to_python(dtype type);
[[nodiscard]] nb::object to_python(const shape& extents);
[[nodiscard]] nb::object to_python(device on);

/// Adds a ufunc, which brings `out=`, `where=`, `dtype=`, `outer`, `at` and `reduce`.
void def_ufunc(nb::module_& m, const char* name, array (*function)(array), const char* doc);
void def_ufunc(nb::module_& m, const char* name, array (*function)(operand, operand), const char* doc);
void def_ufunc(nb::module_& m, const char* name, std::pair<array, array> (*function)(array), const char* doc);
void def_ufunc(nb::module_& m, const char* name, std::pair<array, array> (*function)(operand, operand),
               const char* doc);

void add_error(bool (*matches)(const std::exception&), nb::handle type);

/// From now on, an `Error` is raised as this Python type.
template <class Error>
void raise_as(nb::handle type) {
  add_error([](const std::exception& thrown) { return dynamic_cast<const Error*>(&thrown) != nullptr; }, type);
}

/// What the casters share: it keeps the argument, and notes the device of the call's first array.
class argument {
public:
  argument() noexcept;
  argument(const argument&) = delete;
  argument& operator=(const argument&) = delete;
  ~argument();

  bool from_python(nb::handle given, std::uint32_t flags, nb::detail::cleanup_list* cleanup) noexcept;

protected:
  nb::handle given_;
};

template <class T, auto convert>
struct caster : argument {
  using Value = T;
  template <class>
  using Cast = T;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  explicit operator T() { return convert(given_); }
};

/// The caster of a `T` on its own.
template <class T>
T from_python(nb::handle object) {
  if constexpr (std::is_same_v<T, array>)
    return to_array(object);
  else if constexpr (std::is_same_v<T, operand>)
    return to_operand(object);
  else if constexpr (std::is_same_v<T, scalar>)
    return to_scalar(object);
  else if constexpr (std::is_same_v<T, dtype>)
    return to_dtype(object);
  else if constexpr (std::is_same_v<T, shape>)
    return to_shape(object);
  else if constexpr (std::is_same_v<T, axes>)
    return to_axes(object);
  else if constexpr (std::is_same_v<T, device>)
    return to_device(object);
  else
    return nb::cast<T>(object);
}

template <class T>
std::optional<T> to_optional(nb::handle object) {
  if (object.is_none()) return std::nullopt;
  return from_python<T>(object);
}

/// Operands refer to the items, so they need a list or a tuple.
template <class T>
std::vector<T> to_list(nb::handle object) {
  std::vector<T> list;
  for (const nb::handle item : to_items(object)) list.push_back(from_python<T>(item));
  return list;
}

template <class T>
nb::handle released(const T& value) noexcept {
  try {
    return to_python(value).release();
  } catch (nb::python_error& error) {
    error.restore();
    return {};
  }
}

}  // namespace lockstep::python

namespace nanobind::detail {

#define LOCKSTEP_CASTER(type, convert, python_name)                                                          \
  template <>                                                                                                \
  struct type_caster<lockstep::type> : lockstep::python::caster<lockstep::type, lockstep::python::convert> { \
    static constexpr auto Name = python_name;

// clang-format off
LOCKSTEP_CASTER(array, to_array, io_name("ArrayLike", "ndarray"))
  static handle from_cpp(lockstep::array value, rv_policy, cleanup_list*) noexcept;
};
LOCKSTEP_CASTER(dtype, to_dtype, io_name("DTypeLike", "DType"))
  static handle from_cpp(lockstep::dtype value, rv_policy, cleanup_list*) noexcept { return lockstep::python::released(value); }
};
LOCKSTEP_CASTER(shape, to_shape, io_name("ShapeLike", "tuple[int, ...]"))
  static handle from_cpp(const lockstep::shape& value, rv_policy, cleanup_list*) noexcept { return lockstep::python::released(value); }
};
LOCKSTEP_CASTER(device, to_device, io_name("DeviceLike", "Device"))
  static handle from_cpp(lockstep::device value, rv_policy, cleanup_list*) noexcept { return lockstep::python::released(value); }
};
LOCKSTEP_CASTER(operand, to_operand, const_name("ArrayLike")) };
LOCKSTEP_CASTER(scalar, to_scalar, const_name("ScalarLike")) };
LOCKSTEP_CASTER(axes, to_axes, const_name("ShapeLike")) };
#undef LOCKSTEP_CASTER
// clang-format on

template <>
struct type_caster<lockstep::python::result> {
  static constexpr auto Name = const_name("ndarray");
  static handle from_cpp(lockstep::python::result made, rv_policy, cleanup_list*) noexcept {
    return made.value.release();
  }
};

template <class T>
struct type_caster<std::optional<T>> : lockstep::python::caster<std::optional<T>, lockstep::python::to_optional<T>> {
  static constexpr auto Name = optional_name(make_caster<T>::Name);
  static handle from_cpp(std::optional<T> value, rv_policy policy, cleanup_list* cleanup) noexcept {
    return value ? make_caster<T>::from_cpp(std::move(*value), policy, cleanup) : none().release();
  }
};

template <class T>
struct remove_opt_mono<std::optional<T>> : remove_opt_mono<T> {};
template <class T>
struct has_arg_defaults<std::optional<T>> : std::true_type {};

template <class T>
struct type_caster<std::vector<T>> : lockstep::python::caster<std::vector<T>, lockstep::python::to_list<T>> {
  static constexpr auto Name = io_name("OneOrMore[", "list[") + make_caster<T>::Name + const_name("]");
  static handle from_cpp(std::vector<T> values, rv_policy policy, cleanup_list* cleanup) noexcept {
    object made = steal(PyList_New(0));
    for (auto&& each : values) {
      const object item = steal(make_caster<T>::from_cpp(std::move(each), policy, cleanup));
      if (!made || !item || PyList_Append(made.ptr(), item.ptr()) != 0) return {};
    }
    return made.release();
  }
};

}  // namespace nanobind::detail
