#include "math/optimised.hpp"

#include <lockstep/math.hpp>

#include "math/function_list.hpp"

namespace lockstep::testing {

// Flattened, so that the linker cannot put a copy built with other flags in a function's place.
template <class T>
[[gnu::flatten]] std::vector<T> optimised_values(std::string_view name, std::span<const argument<T>> arguments) {
  std::vector<T> values(arguments.size());
  const auto compute_if = [&](std::string_view candidate, auto f) {
    if (candidate == name) {
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        values[i] = f(arguments[i].x, arguments[i].y);
      }
    }
  };
#define LS_UNARY(f) compute_if(#f, [](T x, T) { return lockstep::f(x); });
#define LS_BINARY(f) compute_if(#f, [](T x, T y) { return lockstep::f(x, y); });
  LS_EACH_UNARY_FUNCTION(LS_UNARY)
  LS_EACH_BINARY_FUNCTION(LS_BINARY)
  return values;
}

template std::vector<float> optimised_values(std::string_view, std::span<const argument<float>>);
template std::vector<double> optimised_values(std::string_view, std::span<const argument<double>>);

}  // namespace lockstep::testing
