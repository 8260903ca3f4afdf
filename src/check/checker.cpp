// Installs the checker when its library is loaded.
#include <execinfo.h>

#include <array>
#include <mutex>

#include "check/launch_trace.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/observer.hpp"

namespace lockstep::check {
namespace {

std::vector<const void*> call_stack() {
  std::array<void*, 24> addresses{};
  return std::vector<const void*>(addresses.begin(), addresses.begin() + backtrace(addresses.data(), addresses.size()));
}

class checker final : public runtime::observer {
public:
  checker() { runtime::set_observer(*this); }

  std::shared_ptr<runtime::memory> allocate(
      std::size_t bytes, const std::function<std::shared_ptr<runtime::memory>(std::size_t)>& take) override {
    return std::make_shared<guarded_memory>(*this, take(bytes + 2 * allocation::margin));
  }

  void run(const runtime::kernel_launch& launch, detail::cpu_entry entry) override {
    const std::scoped_lock lock{mutex_};
    launched_ = true;
    launch_trace{launch, entry, past_}.run();
  }

  void finish() const {
    exit_if_reported();
    if (!launched_) runtime::warn_once("the program launched no kernel, so nothing was checked");
  }

private:
  /// Memory with a margin on each side, known to the checker for as long as it lives.
  class guarded_memory final : public runtime::memory {
  public:
    guarded_memory(checker& owner, std::shared_ptr<runtime::memory> whole) : owner_(owner), whole_(std::move(whole)) {
      allocation made{data(), bytes(), call_stack()};
      const std::scoped_lock lock{owner_.mutex_};
      owner_.past_.memory.emplace(made.address(), std::move(made));
    }
    guarded_memory(const guarded_memory&) = delete;
    guarded_memory& operator=(const guarded_memory&) = delete;
    ~guarded_memory() override {
      const std::scoped_lock lock{owner_.mutex_};
      owner_.past_.memory.erase(reinterpret_cast<std::uintptr_t>(data()));
    }

    [[nodiscard]] std::byte* data() const override { return whole_->data() + allocation::margin; }
    [[nodiscard]] std::size_t bytes() const override { return whole_->bytes() - 2 * allocation::margin; }
    void keep_until(std::shared_ptr<runtime::event> point) override { whole_->keep_until(std::move(point)); }

  private:
    checker& owner_;
    std::shared_ptr<runtime::memory> whole_;
  };

  std::mutex mutex_;
  history past_;
  bool launched_ = false;
};

// Never destroyed: the program's globals may hold buffers.
checker* const the_checker = new checker;

[[gnu::destructor]] void finish() { the_checker->finish(); }

}  // namespace
}  // namespace lockstep::check
