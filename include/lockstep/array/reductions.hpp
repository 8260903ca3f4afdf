// Reductions over any axes. Each is a fixed binary tree over the elements in C order, so its bits are the same on
// every device, and the error of a sum grows with the logarithm of its length.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// Written as `1`, `{0, 2}` or `all`. A negative axis counts from the last.
class axes {
public:
  /// All axes.
  axes() = default;
  axes(const all_t&) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  axes(T axis) : axes({detail::whole_number{axis}}) {}
  axes(std::initializer_list<detail::whole_number> list) : state_(shape{list}) {}
  axes(const std::vector<int>& list) : state_(std::vector<std::int64_t>(list.begin(), list.end())) {}

private:
  friend struct detail::access;
  std::optional<shape> state_;
};

/// As the last argument of a reduction, keeps each reduced axis with extent 1, so that the result broadcasts.
inline constexpr bool keepdims = true;

/// NumPy's keywords, in the place of that argument: `sum(a, all, {.dtype = float64, .where = a > 0})`.
struct reduction_options {
  bool keepdims = false;
  /// The elements are converted to it, and so is the result.
  std::optional<lockstep::dtype> dtype{};
  /// Only the elements for which it holds count. It broadcasts to the array. `min` and `max` then need `initial`.
  std::optional<array> where{};
  /// A number, or an array of one, that joins each result as a further element. A mean takes none.
  std::optional<operand> initial{};
};

struct variance_options {
  bool keepdims = false;
  std::optional<lockstep::dtype> dtype{};
  std::optional<array> where{};
  /// The mean, if it is known already. It broadcasts to the array.
  std::optional<operand> mean{};
  double correction = 0;
};

/// Booleans and integers are summed and multiplied in 64 bits.
[[nodiscard]] array sum(array a, const axes& over = {}, bool keep = false);
[[nodiscard]] array prod(array a, const axes& over = {}, bool keep = false);

/// A NaN wins. These throw `value_error` for no elements.
[[nodiscard]] array min(array a, const axes& over = {}, bool keep = false);
[[nodiscard]] array max(array a, const axes& over = {}, bool keep = false);
/// The first position of the extreme, counted in C order over the reduced axes.
[[nodiscard]] array argmin(array a, const axes& over = {}, bool keep = false);
[[nodiscard]] array argmax(array a, const axes& over = {}, bool keep = false);

/// Of booleans and integers, float64.
[[nodiscard]] array mean(array a, const axes& over = {}, bool keep = false);
/// The divisor is the number of elements less `correction`, which is NumPy's `ddof`.
[[nodiscard]] array var(array a, const axes& over = {}, bool keep = false, double correction = 0);
/// NumPy's `std`, a name that C++ has taken.
[[nodiscard]] array stddev(array a, const axes& over = {}, bool keep = false, double correction = 0);

/// `max - min`.
[[nodiscard]] array ptp(const array& a, const axes& over = {}, bool keep = false);
/// The weighted mean, and the sum of the weights for each result. The weights have the shape of `a`, or that of the
/// reduced axes. Where they sum to zero, the mean is NaN or infinite.
[[nodiscard]] std::pair<array, array> average(const array& a, const array& weights, const axes& over = {},
                                              bool keep = false);

/// Of integers and booleans, in their own type.
[[nodiscard]] array bitwise_and_reduce(array a, const axes& over = {}, bool keep = false);
[[nodiscard]] array bitwise_or_reduce(array a, const axes& over = {}, bool keep = false);
[[nodiscard]] array bitwise_xor_reduce(array a, const axes& over = {}, bool keep = false);

[[nodiscard]] array any(array a, const axes& over = {}, bool keep = false);

// The same reductions with NumPy's keywords.
[[nodiscard]] array sum(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array prod(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array min(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array max(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array mean(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array var(array a, const axes& over, const variance_options& options);
[[nodiscard]] array stddev(array a, const axes& over, const variance_options& options);
[[nodiscard]] array bitwise_and_reduce(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array bitwise_or_reduce(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array bitwise_xor_reduce(array a, const axes& over, const reduction_options& options);
[[nodiscard]] array any(array a, const axes& over, const reduction_options& options);

struct all_t {
  [[nodiscard]] array operator()(array a, const axes& over = {}, bool keep = false) const;
  [[nodiscard]] array operator()(array a, const axes& over, const reduction_options& options) const;
};

/// `all(a)` is the reduction; `a(0, all)` takes all of an axis; `sum(a, all, keepdims)` reduces all axes.
inline constexpr all_t all;

}  // namespace lockstep
