#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/numeric.hpp>
#include <lockstep/array/windows.hpp>

#include <algorithm>
#include <functional>
#include <numbers>

namespace lockstep {
namespace {

using std::numbers::pi;

/// `profile` takes the distance from the middle, which is 1 at both ends.
array window(std::int64_t length, device on, const std::function<array(const array&)>& profile) {
  if (length <= 1) return ones(std::max<std::int64_t>(length, 0), float64, on);
  return profile(abs(2 * arange(length, float64, on) - (length - 1)) / (length - 1));
}

}  // namespace

array bartlett(detail::whole_number length, device on) {
  return window(length.value, on, [](const array& x) { return 1 - x; });
}

array blackman(detail::whole_number length, device on) {
  return window(length.value, on, [](const array& x) { return 0.42 + 0.5 * cos(pi * x) + 0.08 * cos(2 * pi * x); });
}

array hamming(detail::whole_number length, device on) {
  return window(length.value, on, [](const array& x) { return 0.54 + 0.46 * cos(pi * x); });
}

array hanning(detail::whole_number length, device on) {
  return window(length.value, on, [](const array& x) { return 0.5 + 0.5 * cos(pi * x); });
}

array kaiser(detail::whole_number length, double beta, device on) {
  return window(length.value, on,
                [&](const array& x) { return i0(beta * sqrt(1 - x * x)) / i0(full({}, beta, float64, on)); });
}

}  // namespace lockstep
