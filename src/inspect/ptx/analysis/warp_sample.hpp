// Runs the integer arithmetic of one warp, to see how a value differs between its lanes.
//
// What is the same for the warp but unknown, such as an argument, gets a large stand-in. Two samples have different
// stand-ins, blocks and iterations, so a pattern that both show does not depend on these.
#pragma once

#include <unordered_map>

#include "inspect/ptx/analysis/analysis.hpp"

namespace lockstep::inspect::ptx {

inline constexpr int warp_size = 32, largest_block = 1024;

struct lanes {
  std::array<std::int64_t, warp_size> of{};
  bool is_typical = false;  ///< it assumes that a divisor is large, or that a clamp does nothing

  [[nodiscard]] bool are_equal() const;
  /// Less the first lane's.
  [[nodiscard]] std::array<std::int64_t, warp_size> offsets() const;
};

/// What the kernel requires, or else the longest row of threads that it allows.
[[nodiscard]] std::array<int, 3> block_shape(const function& code);
[[nodiscard]] int warps_in_block(const function& code);

class warp_sample {
public:
  warp_sample(const analysis& facts, int warp, int variant);

  /// Nothing if the lanes may differ in a way that is not known.
  [[nodiscard]] const std::optional<lanes>& of(int id, int depth = 0);

private:
  [[nodiscard]] std::optional<lanes> compute(int id, int depth);
  [[nodiscard]] std::optional<lanes> of_special(const value& one) const;
  [[nodiscard]] std::optional<lanes> of_operation(int id, int depth);
  [[nodiscard]] std::optional<lanes> of_merge(int id, int depth);
  [[nodiscard]] std::optional<lanes> one_of(int id, std::span<const int> choices, int depth);
  [[nodiscard]] std::int64_t stand_in(int id) const;

  const analysis& facts_;
  std::array<int, 3> shape_;
  int warp_, variant_;
  std::unordered_map<int, std::optional<lanes>> known_;
};

/// A sample of each warp of one block, made when it is first needed.
class block_sample {
public:
  explicit block_sample(const analysis& facts) : facts_(facts) {}

  [[nodiscard]] warp_sample& operator[](int warp) { return warps_.try_emplace(warp, facts_, warp, 0).first->second; }

private:
  const analysis& facts_;
  std::map<int, warp_sample> warps_;
};

}  // namespace lockstep::inspect::ptx
