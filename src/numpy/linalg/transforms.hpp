// Transforms, through cuFFT or our own kernels.
#pragma once

#include "backends/math_libraries.hpp"
#include "numpy/linalg/support.hpp"

namespace lockstep::arrays::algebra {

/// Over distinct axes, counted from 0. `a` is not empty, and has the type and the extents that the transform takes. A
/// real transform is that of the last axis named, which has `real_length` real numbers. The result is a new array.
[[nodiscard]] array transformed(const char* call, libraries::transform what, array a, std::vector<int> over,
                                std::int64_t real_length, double scale);

}  // namespace lockstep::arrays::algebra
