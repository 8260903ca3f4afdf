// The ndarray type: its operators, and the attributes that loops read. lockstep/_methods.py adds the rest.
#pragma once

#include "binding.hpp"

namespace lockstep::python {

void add_ndarray(core_module& m);

}  // namespace lockstep::python
