#include "numpy/random/quantity.hpp"

#include <lockstep/array/elementwise.hpp>
#include <lockstep/math.hpp>

namespace lockstep::random {

quantity operator-(const quantity& a) { return a.is_known() ? quantity{-a.number()} : quantity{-a.values()}; }
quantity operator!(const quantity& a) {
  return a.is_known() ? quantity{a.is(false) ? 1.0 : 0.0} : quantity{logical_not(a.values())};
}

quantity operator&(const quantity& a, const quantity& b) {
  if (a.is_known()) return a.is(true) ? b : a;
  if (b.is_known()) return b.is(true) ? a : b;
  return logical_and(a.values(), b.values());
}

quantity where(const quantity& condition, const quantity& if_true, const quantity& if_false) {
  if (condition.is_known()) return condition.is(true) ? if_true : if_false;
  return lockstep::where(condition.values(), if_true.as_operand(), if_false.as_operand());
}

#define LOCKSTEP_OPERATOR(op)                                                               \
  quantity operator op(const quantity& a, const quantity& b) {                              \
    if (a.is_known() && b.is_known()) return static_cast<double>(a.number() op b.number()); \
    return a.is_known() ? a.as_operand() op b.values() : a.values() op b.as_operand();      \
  }
#define LOCKSTEP_BINARY(name)                                                        \
  quantity name(const quantity& a, const quantity& b) {                              \
    if (a.is_known() && b.is_known()) return lockstep::name(a.number(), b.number()); \
    return lockstep::name(a.as_operand(), b.as_operand());                           \
  }
#define LOCKSTEP_UNARY(name)                             \
  quantity name(const quantity& a) {                     \
    if (a.is_known()) return lockstep::name(a.number()); \
    return lockstep::name(a.values());                   \
  }
// clang-format off
LOCKSTEP_OPERATOR(+) LOCKSTEP_OPERATOR(-) LOCKSTEP_OPERATOR(*) LOCKSTEP_OPERATOR(/) LOCKSTEP_OPERATOR(==)
LOCKSTEP_OPERATOR(<) LOCKSTEP_OPERATOR(<=) LOCKSTEP_OPERATOR(>) LOCKSTEP_OPERATOR(>=)
LOCKSTEP_BINARY(minimum) LOCKSTEP_BINARY(maximum) LOCKSTEP_BINARY(hypot)
LOCKSTEP_UNARY(abs) LOCKSTEP_UNARY(sqrt) LOCKSTEP_UNARY(floor) LOCKSTEP_UNARY(rint) LOCKSTEP_UNARY(exp)
LOCKSTEP_UNARY(expm1) LOCKSTEP_UNARY(log) LOCKSTEP_UNARY(log1p) LOCKSTEP_UNARY(tan) LOCKSTEP_UNARY(atan)

}  // namespace lockstep::random
