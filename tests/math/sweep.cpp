// A long search for each function's worst error, which prints the table of docs/math.md.
// Usage: math_sweep [STRIDE [NAME...]]. It tries every STRIDE-th float (default 1), and 2^28 / STRIDE random arguments
// for double and for functions of two. The C library screens them, and MPFR judges each that might be the worst.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "math/oracle.hpp"

namespace {

using namespace lockstep::testing;

template <class T>
worst_case<T> sweep(const math_function<T>& f, std::uint64_t stride) {
  worst_case<T> worst;
  const auto visit = [&](argument<T> at) {
    const T value = f.ours(at.x, at.y);
    if (ulp_error(value, f.wider(at.x, at.y)) > std::max(worst.ulps - 0.002, 0.0)) {
      worst.consider(ulp_error(value, exact_value(f, at)), at);
    }
  };
  std::ranges::for_each(landmarks<T>(), visit);
  if (sizeof(T) == 4 && f.arity == 1) {
    for (std::uint64_t bits = 0; bits < 1ULL << 32; bits += stride) {
      visit({std::bit_cast<float>(static_cast<std::uint32_t>(bits)), 0});
    }
  } else {
    random_arguments<T> next;
    for (std::uint64_t i = 0; i < 1ULL << 28; i += stride) {
      visit(next());
    }
  }
  return worst;
}

template <class T>
std::string cells(const math_function<T>& f, std::uint64_t stride) {
  const worst_case<T> worst = sweep(f, stride);
  return fmt::format("{:.2f} | {}{}", std::ceil(worst.ulps * 100) / 100, worst.at.x,
                     f.arity == 2 ? fmt::format(", {}", worst.at.y) : "");
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint64_t stride = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 1;
  if (stride == 0) {
    std::fputs("usage: math_sweep [STRIDE [NAME...]], where STRIDE is at least 1\n", stderr);
    return 2;
  }
  const std::vector<std::string_view> names(argv + std::min(argc, 2), argv + argc);
  const auto floats = math_functions<float>();
  const auto doubles = math_functions<double>();
  fmt::print("| Function | float | at | double | at |\n| --- | --- | --- | --- | --- |\n");
  for (std::size_t i = 0; i < floats.size(); ++i) {
    if (names.empty() || std::ranges::count(names, floats[i].name) != 0) {
      fmt::print("| `{}` | {} | {} |\n", floats[i].name, cells(floats[i], stride), cells(doubles[i], stride));
      std::fflush(stdout);
    }
  }
}
