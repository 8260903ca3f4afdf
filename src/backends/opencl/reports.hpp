// Brings failed checks to the host. A kernel cannot write host memory, so it leaves them in a table on the device.
#pragma once

#include "backends/opencl/context.hpp"

#include <atomic>

namespace lockstep::opencl {

/// Defines `LS_REPORT`.
[[nodiscard]] std::string report_source();

class report_table {
public:
  report_table(context& owner, handle queue);

  [[nodiscard]] handle buffer() const { return buffer_.get(); }
  /// Queues a look at the table, which sets `*any` if it holds a report. Returns that command's event.
  [[nodiscard]] handle look(number* any) const;
  /// Waits for the queue, fills the cells that were reported, and empties the table.
  void deliver() noexcept;
  /// Throws, once, if the table had no room for a report.
  void throw_if_lost();

  /// Held for a launch, which must not come between the reading and the emptying.
  std::mutex mutex;

private:
  [[nodiscard]] status clear() const;

  context* owner_;
  handle queue_;
  std::shared_ptr<void> buffer_;
  std::atomic<bool> lost_ = false;
};

}  // namespace lockstep::opencl
