// Whether all the threads of a block meet at each barrier, and all the lanes of a warp at each warp operation.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "check/call_tree.hpp"

namespace lockstep::check {

/// Where a thread has stopped.
struct stop {
  enum class kind : std::uint8_t { running, warp_operation, barrier, returned };

  kind at = kind::running;
  site where = call_tree::root;

  friend bool operator==(const stop&, const stop&) = default;
};

class meetings {
public:
  struct outcome {
    stop::kind of = stop::kind::running;  ///< what was decided, if anything: a barrier or a warp operation
    bool met = false;
    int first = 0, last = 0;  ///< the threads that had to come
  };

  meetings(int block_threads, int warp_size);

  void start_block();

  /// A meeting is decided once each of its threads has stopped somewhere. If they all came, they are running again.
  [[nodiscard]] outcome arrive(int thread, stop at);

  [[nodiscard]] std::span<const stop> stops() const { return stops_; }

private:
  [[nodiscard]] outcome decide(stop::kind what, int first, int last);

  std::vector<stop> stops_;
  std::vector<int> stopped_lanes_;  // of each warp
  int stopped_threads_ = 0;
  int warp_size_;
};

}  // namespace lockstep::check
