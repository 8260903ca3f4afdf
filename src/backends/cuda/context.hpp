// One GPU's primary context, which the CUDA runtime and other libraries share with us.
#pragma once

#include <lockstep/detail/kernel_abi.hpp>

#include "backends/cuda/driver.hpp"
#include "os/fork.hpp"

#include <atomic>
#include <vector>

namespace lockstep::cuda {

/// Lives until the process ends. The context is made at first use, since that takes long and costs memory.
class context {
public:
  context(const driver& api, int ordinal, std::string id) : api(api), ordinal_(ordinal), id_(std::move(id)) {}

  /// Makes the context current for its own life. Throws `device_error` in a forked child.
  class scope {
  public:
    explicit scope(context& entered);
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope();

  private:
    const driver* pushed_on_ = nullptr;
  };

  /// Throws `device_error` or `out_of_memory` with an explanation. `doing` completes "cannot ...".
  void check(status code, std::string_view doing) const {
    if (code != status::success) [[unlikely]] {
      fail(code, doing);
    }
  }

  /// For destructors and waits that must not throw: a call on an event or a stream, in this context if it can be
  /// entered.
  status call_quietly(status (*call)(void*), void* object) noexcept;

  /// False in a forked child, where the driver must be left alone.
  [[nodiscard]] bool usable() const { return os::fork_depth() == made_at_depth_; }
  [[nodiscard]] bool started() const { return handle_ != nullptr; }
  [[nodiscard]] void* handle();
  [[nodiscard]] const std::string& id() const { return id_; }

  /// Events without timing are kept for reuse. Taking one needs a `scope`.
  [[nodiscard]] void* take_event();
  void return_event(void* event);

  /// Points a module's variable at the mailbox through which kernels print and fail. Needs a `scope`.
  void connect_mailbox(void* variable);
  /// After a wait: writes what kernels printed, and throws `kernel_error`, once, for a failed check.
  void read_mailbox();

  const driver& api;

private:
  [[noreturn]] void fail(status code, std::string_view doing) const;

  int ordinal_;
  std::string id_;
  int made_at_depth_ = os::fork_depth();
  std::atomic<void*> handle_{nullptr};

  os::process_mutex mutex_;
  std::vector<void*> spare_events_;
  std::atomic<detail::mailbox*> mailbox_{nullptr};
  void* mailbox_stream_ = nullptr;
  unsigned messages_seen_ = 0;
  unsigned drops_seen_ = 0;
};

}  // namespace lockstep::cuda
