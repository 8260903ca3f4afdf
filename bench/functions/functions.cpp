// The C++ side of bench/python/functions.py. Takes a number of elements and calls from calls.py, and prints the seconds
// of each call that C++ has.
#include <lockstep/array.hpp>

#include "../kernels/report.hpp"

#include <array>
#include <cmath>
#include <functional>
#include <map>

namespace lockstep {
namespace {

/// As in functions.py: calls are timed in batches that take about this long, and the batches end at either limit.
constexpr double batch_seconds = 3e-4, total_seconds = 0.03;
constexpr int batches = 5;

double best_time(const std::function<void()>& call) {
  call();
  double best = seconds_of(call), total = best;
  const int count = static_cast<int>(std::ceil(batch_seconds / best));
  for (int batch = 0; batch < batches && total < total_seconds; ++batch) {
    const double seconds = seconds_of([&] {
      for (int k = 0; k < count; ++k) call();
    });
    best = std::min(best, seconds / count);
    total += seconds;
  }
  return best;
}

/// Holds the result while it waits, since one that nothing holds is never computed.
template <class Call>
std::function<void()> with_wait(Call call) {
  return [call, on = default_device()] {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      on.synchronize();
    } else {
      [[maybe_unused]] const auto result = call();
      on.synchronize();
    }
  };
}

struct table {
  std::int64_t n, length = std::llround(std::sqrt(n));
  random::generator rng = random::default_rng(1);

#define INPUT(name, ...) array name = __VA_ARGS__;
#define CALL(text, ...)
#include "calls.inc"
#undef INPUT
#undef CALL

#define INPUT(name, ...)
#define CALL(text, ...) {text, with_wait([this] { return __VA_ARGS__; })},
  std::map<std::string, std::function<void()>> calls{
#include "calls.inc"
  };
};

}  // namespace
}  // namespace lockstep

int main(int count, char** arguments) {
  if (count < 2) {
    std::printf("Every array function: bench/python/functions.py runs this program beside its peers\n");
    return 0;
  }
  const lockstep::table table{.n = std::stoll(arguments[1])};
  for (int k = 2; k < count; ++k) {
    const auto found = table.calls.find(arguments[k]);
    if (found != table.calls.end()) std::printf("%.9f %s\n", lockstep::best_time(found->second), arguments[k]);
  }
}
