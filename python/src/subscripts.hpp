// What stands between an ndarray's brackets.
#pragma once

#include "package.hpp"

namespace lockstep::python {

PyObject* get_subscript(PyObject* self, PyObject* given) noexcept;
int set_subscript(PyObject* self, PyObject* given, PyObject* value) noexcept;

}  // namespace lockstep::python
