// The base of the generators of random programs.
#pragma once

#include <random>
#include <vector>

namespace lockstep::testing {

/// Its choices are the same with every standard library, as a distribution's would not be.
class chooser {
protected:
  explicit chooser(std::uint64_t seed) : choices_(seed) {}

  int below(std::size_t bound) { return static_cast<int>(choices_() % bound); }
  bool chance(int one_in) { return below(one_in) == 0; }
  template <class T>
  T pick(const std::vector<T>& options) {
    return options[below(options.size())];
  }

  std::mt19937_64 choices_;
};

}  // namespace lockstep::testing
