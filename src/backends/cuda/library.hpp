#pragma once

#include <lockstep/error.hpp>

#include "os/shared_library.hpp"

#include <dlfcn.h>

namespace lockstep::cuda {
using library = os::shared_library;
}
