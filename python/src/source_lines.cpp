#include "source_lines.hpp"

#include <lockstep/detail/source_lines.hpp>

#include "package.hpp"

namespace lockstep::python {
namespace {

/// Empty for what is no string, or has no UTF-8.
std::string_view text_of(PyObject* object) {
  const char* const text = object != nullptr && PyUnicode_Check(object) ? PyUnicode_AsUTF8(object) : nullptr;
  return text != nullptr ? text : "";
}

/// NumPy's own functions call ours when they are given a Lockstep array.
bool is_in_library(PyFrameObject* frame) {
  const nb::object globals = nb::steal(PyFrame_GetGlobals(frame));
  const std::string_view module = text_of(PyDict_GetItemString(globals.ptr(), "__name__"));
  const std::string_view package = module.substr(0, module.find('.'));
  return package == "lockstep" || package == "numpy";
}

detail::source_position innermost_line_of_user() {
  for (nb::object held = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame())); held.is_valid();) {
    auto* const frame = reinterpret_cast<PyFrameObject*>(held.ptr());
    if (!is_in_library(frame)) {
      const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
      return {text_of(reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename), PyFrame_GetLineNumber(frame)};
    }
    held = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(frame)));
  }
  return {};
}

detail::source_position find_position() noexcept {
  if (Py_IsInitialized() == 0 || PyGILState_Check() == 0) return {};
  const nb::error_scope keeps_error_state;
  // Python makes a frame's object when it is asked for, and a collection then could drop arrays.
  const bool was_collecting = PyGC_Disable() != 0;
  const detail::source_position found = innermost_line_of_user();
  if (was_collecting) PyGC_Enable();
  return found;
}

}  // namespace

void install_source_hook() { detail::set_source_hook(find_position); }

}  // namespace lockstep::python
