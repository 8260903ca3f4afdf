// Ufuncs, which bring `out=`, `where=`, `dtype=`, `outer`, `at` and `reduce`.
#pragma once

#include <lockstep/array/handle.hpp>

#include "package.hpp"

namespace lockstep::python {

void add_ufunc_type(nb::module_& m);

void def_ufunc(nb::module_& m, const char* name, array (*function)(array), const char* doc);
void def_ufunc(nb::module_& m, const char* name, array (*function)(operand, operand), const char* doc);
void def_ufunc(nb::module_& m, const char* name, std::pair<array, array> (*function)(array), const char* doc);
void def_ufunc(nb::module_& m, const char* name, std::pair<array, array> (*function)(operand, operand),
               const char* doc);
/// For `equal` and `not_equal`, which also take None.
void def_equality_ufunc(nb::module_& m, const char* name, array (*function)(operand, operand), const char* doc);

}  // namespace lockstep::python
