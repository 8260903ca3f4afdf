// What the programs of this course share: their input, and the check of their answers.
#pragma once

#include <cstring>
#include <iostream>
#include <lockstep/kernel.hpp>
#include <string_view>
#include <vector>

namespace ls = lockstep;

/// Random numbers in [0, 1), the same in every run.
inline std::vector<float> random_floats(ls::index_t count, int seed) {
  std::vector<float> values(count);
  for (ls::index_t i = 0; i < count; ++i) values[i] = ls::philox(seed).uniform<float>(i);
  return values;
}

/// Compares by bits, with no tolerance, and gives the program's exit status.
template <class T>
int verdict(std::string_view what, const ls::buffer<T>& result, const std::vector<T>& expected) {
  const std::vector<T> got = result.to_vector();
  const bool same =
      got.size() == expected.size() && std::memcmp(got.data(), expected.data(), got.size() * sizeof(T)) == 0;
  std::cout << what << " on " << result.device().name() << ": " << (same ? "every bit is right\n" : "WRONG\n");
  return same ? 0 : 1;
}
