// The `reference` device: everything runs at once, in order, on the calling thread.
#include "backends/cpu/host_device.hpp"
#include "backends/cpu/host_stream.hpp"
#include "os/float_environment.hpp"
#include "runtime/registry.hpp"

#include <utility>

namespace lockstep::reference {
namespace {

/// A failure waits for the next synchronisation, as it does on the other devices.
class pending_failure {
public:
  void note() {
    const std::scoped_lock lock{mutex_};
    if (!failure_) failure_ = std::current_exception();
  }

  void throw_once() {
    const std::scoped_lock lock{mutex_};
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

private:
  os::process_mutex mutex_;
  std::exception_ptr failure_;
};

class past_event final : public cpu::host_event {
public:
  [[nodiscard]] bool done() const override { return true; }
  void wait() const override { os::immortal<pending_failure>().throw_once(); }
  void wait_quietly() const noexcept override {}
};

struct work_mutex : os::process_mutex {};

class serial_stream final : public cpu::host_stream {
public:
  using host_stream::host_stream;

  [[nodiscard]] std::shared_ptr<runtime::event> record() override { return std::make_shared<past_event>(); }

  [[nodiscard]] std::shared_ptr<runtime::event> record_time() override {
    auto point = std::make_shared<past_event>();
    point->note_time();
    return point;
  }

  void wait_for(const std::shared_ptr<runtime::event>& point) override { point->wait_quietly(); }

private:
  void submit(std::int64_t count, cpu::task work) override {
    // Threads that share a queue or a buffer must not run their work on it at once.
    const std::scoped_lock lock{os::immortal<work_mutex>()};
    const os::default_float_environment environment;
    try {
      for (std::int64_t index = 0; index < count; ++index) work(index);
    } catch (...) {
      os::immortal<pending_failure>().note();
    }
  }

  [[nodiscard]] bool idle() const override { return true; }
};

class reference_device final : public cpu::host_device {
public:
  reference_device()
      : host_device("reference", "reference interpreter", 1,
                    [](host_device& owner) -> std::shared_ptr<runtime::stream> {
                      return std::make_shared<serial_stream>(owner);
                    }) {}

  [[nodiscard]] runtime::code_target target() const override { return {}; }
  void synchronize() override { default_stream().synchronize(); }
};

runtime::discovery discover() { return {.devices = {&os::immortal<reference_device>()}, .why_none = {}}; }

const runtime::backend_registration registration{
    {.api = "reference", .preference = 40, .discover = discover, .compute_units = "cores"}};

}  // namespace
}  // namespace lockstep::reference
