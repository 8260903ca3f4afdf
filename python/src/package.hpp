// What the extension needs from Python code. The package fills in the hooks as it is imported.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace lockstep::python {

namespace nb = nanobind;

/// `_core._hooks`.
struct package_hooks {
  nb::object device;              ///< the class `Device`
  nb::object empty;               ///< what calling `ndarray` does
  nb::object host_indices;        ///< a subscript from the host -> its indices, and the lowest and the highest
  nb::object copy_of_cuda_array;  ///< an object with `__cuda_array_interface__` -> an ndarray
};

/// It is never destroyed, since the interpreter ends first.
inline package_hooks& hooks = *new package_hooks;

/// A name from NumPy or the standard library.
[[nodiscard]] inline nb::object imported(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

[[nodiscard]] inline std::string repr_of(nb::handle object) { return nb::repr(object).c_str(); }

}  // namespace lockstep::python
