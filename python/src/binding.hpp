// All that a file of bindings needs. It converts Lockstep's types, `std::optional` and `std::vector` itself.
//
// An argument is converted only once the function has been chosen, so that an error can say what is wrong with it.
// Functions therefore cannot be overloaded: take an `nb::handle`, and choose inside.
#pragma once

#include "convert.hpp"
#include "errors.hpp"
#include "results.hpp"
#include "waiting.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

namespace lockstep::python {

using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls): for the files that include this

/// The module `_core`. For each public function, `def` lists the parameters in `_core._parameters`, from which the
/// package makes its `inspect.Signature`: a (name, is keyword-only) or a (name, is keyword-only, default) for each.
class core_module : public nb::module_ {
public:
  explicit core_module(const nb::module_& m) : nb::module_(m) { attr("_parameters") = parameters_; }

  template <class Function, class... Extras>
  void def(const char* name, Function&& function, const Extras&... extras) {
    nb::module_::def(name, std::forward<Function>(function), extras...);
    if (name[0] == '_') return;
    parameter_list list;
    (list.add(extras), ...);
    parameters_[name] = list.rows;
  }

private:
  struct parameter_list {
    template <class Extra>
    void add([[maybe_unused]] const Extra& extra) {
      if constexpr (std::is_same_v<Extra, nb::kw_only>) {
        is_keyword_only = true;
      } else if constexpr (requires { std::pair{extra.name_, extra.value}; }) {
        rows.append(nb::make_tuple(extra.name_, is_keyword_only, extra.value));
      } else if constexpr (requires { extra.name_; }) {
        rows.append(nb::make_tuple(extra.name_, is_keyword_only));
      }
    }

    nb::list rows;
    bool is_keyword_only = false;
  };

  nb::dict parameters_;
};

/// Opens the function that adds a file's names to the module `m`. A public function must name all its parameters.
#define LOCKSTEP_BINDINGS(m)                                \
  static void bind(lockstep::python::core_module&);         \
  static const lockstep::python::binder registration{bind}; \
  static void bind(lockstep::python::core_module& m)

struct binder {
  explicit binder(void (*bind)(core_module&)) { all().push_back(bind); }

  static std::vector<void (*)(core_module&)>& all() {
    static std::vector<void (*)(core_module&)> registered;
    return registered;
  }
};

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

template <class T, T (*convert)(nb::handle)>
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
