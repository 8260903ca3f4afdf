// What `ls::compile` puts before a kernel's text. The library holds a copy of this header and all that it includes.
#pragma once

#include <lockstep/math.hpp>

namespace ls = lockstep;
