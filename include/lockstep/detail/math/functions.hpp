// The whole math library, as templates over the number type. docs/math.md gives each function's measured error.
#pragma once

#include <lockstep/detail/math/error_function.hpp>
#include <lockstep/detail/math/exponential.hpp>
#include <lockstep/detail/math/hyperbolic.hpp>
#include <lockstep/detail/math/inverse_trigonometric.hpp>
#include <lockstep/detail/math/logarithm.hpp>
#include <lockstep/detail/math/power.hpp>
#include <lockstep/detail/math/trigonometric.hpp>
