// Arrays: NumPy's vocabulary, fused and compiled as the program runs. This is all that such a program includes.
#pragma once

#include <lockstep/array/calculus.hpp>
#include <lockstep/array/choosing.hpp>
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/grids.hpp>
#include <lockstep/array/handle.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/array/joining.hpp>
#include <lockstep/array/loops.hpp>
#include <lockstep/array/matrices.hpp>
#include <lockstep/array/nan_reductions.hpp>
#include <lockstep/array/numeric.hpp>
#include <lockstep/array/padding.hpp>
#include <lockstep/array/random.hpp>
#include <lockstep/array/reductions.hpp>
#include <lockstep/array/scans.hpp>
#include <lockstep/array/searching.hpp>
#include <lockstep/array/sharing.hpp>
#include <lockstep/array/sorting.hpp>
#include <lockstep/array/views.hpp>
#include <lockstep/device.hpp>
#include <lockstep/error.hpp>
#include <lockstep/math.hpp>
#include <lockstep/settings.hpp>
#include <lockstep/stats.hpp>
