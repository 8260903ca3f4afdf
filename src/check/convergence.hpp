// Checks that every thread of a block reaches each barrier, and every lane that a warp operation names reaches that.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/lane_groups.hpp"
#include "check/call_tree.hpp"

namespace lockstep::check {

/// Where a thread has stopped.
struct stop {
  enum class kind : std::uint8_t { running, warp_operation, barrier, returned };

  kind at = kind::running;
  site where = call_tree::root;

  friend bool operator==(const stop&, const stop&) = default;
};

class convergence {
public:
  struct outcome {
    stop::kind of = stop::kind::running;  ///< what was decided, if anything: a barrier or a warp operation
    bool converged = false;
    int first = 0, last = 0;          ///< the threads that had to come
    lane_mask lanes = ~lane_mask{0};  ///< of a warp operation: which of those, counted from `first`

    [[nodiscard]] bool needs(int thread) const {
      return of == stop::kind::barrier || (lanes >> (thread - first) & 1) != 0;
    }
  };

  convergence(int block_threads, int warp_size);

  void start_block();

  /// The outcome is known once all the threads concerned have stopped. If they stopped together, they run again.
  /// `mask` is for CUDA's warp operations, whose lanes may come from different places.
  [[nodiscard]] outcome arrive(int thread, stop at, std::optional<cpu::lane_wait> mask);

  [[nodiscard]] std::span<const stop> stops() const { return stops_; }

private:
  [[nodiscard]] outcome decide(stop::kind what, int first, int last);
  [[nodiscard]] outcome decide_by_masks(int first, int last);

  std::vector<stop> stops_;
  std::vector<cpu::lane_wait> waits_;
  std::vector<int> stopped_lanes_;  // of each warp
  lane_mask with_mask_ = 0;         // of the warp that is running
  int stopped_threads_ = 0;
  int warp_size_;
};

}  // namespace lockstep::check
