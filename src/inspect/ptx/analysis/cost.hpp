// Bytes and operations of a thread, along one path through the function.
#pragma once

#include <lockstep/inspect/explain.hpp>

#include "inspect/ptx/analysis/analysis.hpp"

namespace lockstep::inspect::ptx {

struct cost {
  work done;
  double memory_bytes = 0;        ///< of the global bytes, those that are taken to reach memory
  double least_memory_bytes = 0;  ///< if the caches served all that several threads or iterations read
  double shared_cycles = 0;       ///< in bytes, with bank conflicts, and a broadcast at its least
  double tensor_halves = 0;       ///< tensor operations, each weighed by its time against one in float16
  /// Issue slots on each kind of unit. An add takes one, as a fused multiply-add does, and a division many.
  double float32_slots = 0, float64_slots = 0, integer_slots = 0, special_slots = 0;

  void add(const cost& other, double times = 1);
};

/// Of the paths that avoid rare blocks.
enum class route : std::uint8_t {
  longest,
  lightest,  ///< that with the least other work, among those with the most traffic and the most open loops
};

class cost_model {
public:
  cost_model(const analysis& facts, route by);

  /// One iteration of a loop, or the whole function for `none`. Inner loops whose iterations are not constant make
  /// `open_iterations`, as the source counts them.
  [[nodiscard]] cost of(int loop, double open_iterations) const;
  /// Whether the path has a loop whose iterations are not constant.
  [[nodiscard]] bool has_open_loop() const;

private:
  struct path {
    /// Up to the test of a loop with constant iterations, which runs once more than the rest; and the rest.
    std::array<cost, 2> straight;
    std::array<std::vector<int>, 2> inner;
    double weight = 0;
  };

  [[nodiscard]] path choose(int loop, route by, const std::vector<cost>& blocks) const;
  [[nodiscard]] double iterations_of(int loop, double open_iterations) const;

  const analysis& facts_;
  std::map<int, path> paths_;
};

}  // namespace lockstep::inspect::ptx
