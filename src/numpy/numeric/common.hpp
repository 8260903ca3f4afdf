// What functions that are composed of elementwise ones share.
#pragma once

#include <lockstep/array/numeric.hpp>

#include "numpy/shapes/tools.hpp"
#include "trace/promotion.hpp"

#include <cfloat>
#include <limits>

namespace lockstep::arrays {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct float_limits {
  double epsilon, smallest_normal, largest;
};

/// Of a float type, or of the parts of a complex one.
[[nodiscard]] constexpr float_limits limits_of(dtype type) {
  if (ir::part_type(type) == float32) return {FLT_EPSILON, FLT_MIN, FLT_MAX};
  return {DBL_EPSILON, DBL_MIN, DBL_MAX};
}

// A composed function promotes and refuses types as one of these operations does.
inline constexpr ir::op of_any = ir::op::add, of_floats = ir::op::hypot, of_integers = ir::op::left_shift;

[[nodiscard]] inline array promoted(const char* call, ir::op like, array a) {
  const dtype type = computing_type(call, like, state_of(call, a).type);
  return as_type(std::move(a), type);
}

/// That of the first array among them.
[[nodiscard]] inline device device_of(const operand& a, const operand& b) {
  if (array_in(a) != nullptr) return array_in(a)->device();
  return array_in(b) != nullptr ? array_in(b)->device() : default_device();
}

[[nodiscard]] inline dtype common_type(const char* call, const operand& a, const operand& b) {
  return result_type(call, std::array{&a, &b});
}

/// Both as arrays of one type.
[[nodiscard]] inline std::pair<array, array> promoted(const char* call, ir::op like, const operand& a,
                                                      const operand& b) {
  const dtype type = computing_type(call, like, common_type(call, a, b));
  const device on = device_of(a, b);
  return {as_array(a, type, on), as_array(b, type, on)};
}

[[nodiscard]] inline array replacing_nan(const array& a, double value) {
  return ir::is_inexact(a.dtype()) ? where(isnan(a), value, a) : a;
}

}  // namespace lockstep::arrays
