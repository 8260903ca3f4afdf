// Lets a sampler be written once for parameters that are numbers and for those that are arrays.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep::random {

/// A float or a boolean that the host knows, or an array of them. What follows from known ones is computed at once, by
/// the devices' own math library, so the bits are the same either way, and a branch that no element takes is dropped.
class quantity {
public:
  quantity(double number) : number_(number) {}
  quantity(array values) : values_(std::move(values)) {}

  [[nodiscard]] bool is_known() const { return number_.has_value(); }
  [[nodiscard]] bool is(bool truth) const { return number_ && (*number_ != 0) == truth; }
  [[nodiscard]] double number() const { return *number_; }
  [[nodiscard]] const array& values() const { return values_; }
  [[nodiscard]] operand as_operand() const { return number_ ? operand{*number_} : operand{values_}; }

  friend quantity operator+(const quantity& a, const quantity& b);
  friend quantity operator-(const quantity& a, const quantity& b);
  friend quantity operator*(const quantity& a, const quantity& b);
  friend quantity operator/(const quantity& a, const quantity& b);
  friend quantity operator==(const quantity& a, const quantity& b);
  friend quantity operator<(const quantity& a, const quantity& b);
  friend quantity operator<=(const quantity& a, const quantity& b);
  friend quantity operator>(const quantity& a, const quantity& b);
  friend quantity operator>=(const quantity& a, const quantity& b);
  friend quantity operator&(const quantity& a, const quantity& b);
  friend quantity operator!(const quantity& a);
  friend quantity operator-(const quantity& a);
  friend quantity minimum(const quantity& a, const quantity& b);
  friend quantity maximum(const quantity& a, const quantity& b);
  friend quantity hypot(const quantity& a, const quantity& b);
  friend quantity abs(const quantity& a);
  friend quantity sqrt(const quantity& a);
  friend quantity floor(const quantity& a);
  friend quantity rint(const quantity& a);
  friend quantity exp(const quantity& a);
  friend quantity expm1(const quantity& a);
  friend quantity log(const quantity& a);
  friend quantity log1p(const quantity& a);
  friend quantity tan(const quantity& a);
  friend quantity atan(const quantity& a);
  friend quantity where(const quantity& condition, const quantity& if_true, const quantity& if_false);

private:
  std::optional<double> number_;
  array values_;
};

}  // namespace lockstep::random
