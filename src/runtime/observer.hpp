// The interface for a checker. Once one is set, host devices allocate memory and run users' kernels through it.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/kernel.hpp"

namespace lockstep::runtime {

class observer {
public:
  virtual ~observer() = default;

  /// `take` gives memory that no queued work can still touch.
  [[nodiscard]] virtual std::shared_ptr<memory> allocate(
      std::size_t bytes, const std::function<std::shared_ptr<memory>(std::size_t)>& take) = 0;

  /// Runs the whole launch, while the thread that made it waits.
  virtual void run(const kernel_launch& launch, detail::cpu_entry entry) = 0;
};

/// Before any memory is allocated. `checker` lasts as long as the process.
void set_observer(observer& checker);
/// Null if none was set.
[[nodiscard]] observer* current_observer();

}  // namespace lockstep::runtime
