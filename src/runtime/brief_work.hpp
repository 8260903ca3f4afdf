// Work that takes less time than handing it to another thread and waiting for it.
#pragma once

#include <utility>

namespace lockstep::runtime {

/// With `is_brief`, and for as long as it lives, an idle stream of the host may run this thread's small jobs at once,
/// on this thread.
class brief_work {
public:
  explicit brief_work(bool is_brief) : before_(std::exchange(active, is_brief)) {}
  brief_work(const brief_work&) = delete;
  brief_work& operator=(const brief_work&) = delete;
  ~brief_work() { active = before_; }

  [[nodiscard]] static bool is_active() { return active; }

private:
  static inline constinit thread_local bool active = false;
  bool before_;
};

}  // namespace lockstep::runtime
