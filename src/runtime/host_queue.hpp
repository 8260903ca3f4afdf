// What a stream of the host can tell beyond what every stream can.
#pragma once

namespace lockstep::runtime {

class host_queue {
public:
  virtual ~host_queue() = default;
  /// Whether all its work is done, so that the calling thread may touch the memory without a wait.
  [[nodiscard]] virtual bool idle() const = 0;
};

}  // namespace lockstep::runtime
