// Python's integers, read without a call where they are small.
#pragma once

#include <Python.h>

#include <cstdint>
#include <optional>

namespace lockstep::python {

/// Nothing for any other object than a plain `int`, or for a large one.
[[nodiscard]] inline std::optional<std::int64_t> small_integer(PyObject* object) {
  if (!PyLong_CheckExact(object)) return std::nullopt;
  auto* const number = reinterpret_cast<PyLongObject*>(object);
#if PY_VERSION_HEX >= 0x030C0000
  if (PyUnstable_Long_IsCompact(number) != 0) return PyUnstable_Long_CompactValue(number);
#else
  if (const Py_ssize_t sign = Py_SIZE(object); sign >= -1 && sign <= 1) return sign * Py_ssize_t{number->ob_digit[0]};
#endif
  return std::nullopt;
}

}  // namespace lockstep::python
