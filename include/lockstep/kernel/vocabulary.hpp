// All that a kernel may use. None of it includes a standard header, for NVRTC's sake.
#pragma once

#include <lockstep/kernel/algorithm.hpp>
#include <lockstep/kernel/atomic.hpp>
#include <lockstep/kernel/bit.hpp>
#include <lockstep/kernel/block.hpp>
#include <lockstep/kernel/collective.hpp>
#include <lockstep/kernel/complex.hpp>
#include <lockstep/kernel/grid.hpp>
#include <lockstep/kernel/mdspan.hpp>
#include <lockstep/kernel/philox.hpp>
#include <lockstep/kernel/print.hpp>
#include <lockstep/kernel/ptx.hpp>
#include <lockstep/kernel/small_array.hpp>
#include <lockstep/kernel/tuple.hpp>
#include <lockstep/kernel/warp.hpp>
#include <lockstep/math.hpp>
#include <lockstep/span.hpp>
