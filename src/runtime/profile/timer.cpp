#include "runtime/profile/timer.hpp"

#include "runtime/profile/nvtx.hpp"
#include "runtime/registry.hpp"

namespace lockstep {
namespace runtime {

struct timer::state {
  stream* on;
  timed_work record;
  int exceptions = std::uncaught_exceptions();
  untimed parts{};
};

void timer::start(stream& on, const std::string& device_id, work what) {
  const nvtx_calls* const tool = nvtx();
  running_ = new state{&on, {device_id, std::move(what), on.record_time(), nullptr}};
  if (tool != nullptr) tool->push(running_->record.what.name.c_str());
}

void timer::stop() noexcept {
  const std::unique_ptr<state> ended{running_};
  if (const nvtx_calls* const tool = nvtx()) tool->pop();
  if (std::uncaught_exceptions() > ended->exceptions) return;
  try {
    ended->record.end = ended->on->record_time();
    record_work(std::move(ended->record));
  } catch (const std::exception&) {
    // The GPU is lost, which the next wait will say.
  }
}

}  // namespace runtime

void push_range(std::string_view name) {
  const runtime::nvtx_calls* const tool = runtime::nvtx();
  if (tool == nullptr) return;
  runtime::flush_all();
  tool->push(std::string{name}.c_str());
}

void pop_range() noexcept {
  const runtime::nvtx_calls* const tool = runtime::nvtx();
  if (tool == nullptr) return;
  try {
    runtime::flush_all();
  } catch (const std::exception&) {
    // The arrays stay pending, so whoever needs them meets the same error.
  }
  tool->pop();
}

}  // namespace lockstep
