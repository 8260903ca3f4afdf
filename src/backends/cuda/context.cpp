#include "backends/cuda/context.hpp"

#include <lockstep/error.hpp>

#include "runtime/diagnostics.hpp"
#include "runtime/messages.hpp"
#include "runtime/profile/instrumentation.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>

namespace lockstep::cuda {
namespace {

using detail::message;

/// For words that a GPU writes while the host reads.
std::atomic_ref<unsigned> live(unsigned& word) { return std::atomic_ref<unsigned>{word}; }

struct contexts_with_mailbox {
  os::process_mutex mutex;
  std::vector<context*> all;
};

/// What kernels print must appear even if the program never waits. Registered this late, the handler runs before
/// those of the driver and the CUDA runtime.
void finish_at_exit(context& gpu) {
  auto& known = os::immortal<contexts_with_mailbox>();
  const std::scoped_lock lock{known.mutex};
  known.all.push_back(&gpu);
  if (known.all.size() > 1) return;
  std::atexit([] {
    for (context* each : os::immortal<contexts_with_mailbox>().all) {
      try {
        if (!each->usable()) return;
        const context::scope scope{*each};
        each->api.context_synchronize();
        each->read_mailbox();
      } catch (const kernel_error& unseen) {
        runtime::warn_unseen_failure(unseen.what());
      } catch (const device_error&) {
        return;  // the driver has gone already
      }
    }
  });
}

}  // namespace

context::scope::scope(context& entered) {
  if (!entered.usable()) [[unlikely]] {
    throw device_error(fmt::format(
        "{}: a forked process cannot use the {} that its parent started; start the process afresh (in Python, with "
        "multiprocessing's \"spawn\"), fork before the GPU is first used, or use the cpu device",
        entered.id_, entered.api.names->platform));
  }
  void* const wanted = entered.handle();
  void* current = nullptr;
  entered.api.context_get_current(&current);
  if (current == wanted) [[likely]] {
    return;
  }
  // To the CUDA runtime, a thread with no context is on the first GPU already, so that one may stay.
  if (current == nullptr && entered.ordinal_ == 0) {
    entered.check(entered.api.context_set_current(wanted), "enter its context");
  } else {
    entered.check(entered.api.context_push(wanted), "enter its context");
    pushed_on_ = &entered.api;
  }
}

context::scope::~scope() {
  if (void* popped = nullptr; pushed_on_ != nullptr) pushed_on_->context_pop(&popped);
}

void* context::handle() {
  void* retained = handle_;
  if (retained != nullptr) [[likely]] {
    return retained;
  }
  int device = 0;
  check(api.device_get(&device, ordinal_), "be found");
  check(api.primary_context_retain(&retained, device), "make a context");  // never released, so a race is harmless
  handle_ = retained;
  return retained;
}

void context::fail(status code, std::string_view doing) const {
  const std::string what = fmt::format("{}: cannot {}: {}", id_, doing, api.describe(code));
  if (code == status::out_of_memory)
    throw out_of_memory(
        fmt::format("{}; drop arrays or buffers, or see {} for what else holds memory", what, api.names->monitor));
  if (code == status::launch_timeout) {
    throw device_error(fmt::format(
        "{}. The system's watchdog ended a kernel that ran too long: a GPU that drives a display, and any under WSL, "
        "allows about two seconds. The GPU is lost to this process until it restarts; give each launch of your kernel "
        "less work, or use a GPU that has no display",
        what));
  }
  if (is_sticky(code)) {
    throw device_error(
        fmt::format("{}. An earlier kernel did this, and the GPU is lost to this process until it restarts; "
                    "`lockstep run --check` or {} finds the line",
                    what, api.names->debugger));
  }
  throw device_error(what);
}

status context::call_quietly(status (*call)(void*), void* object) noexcept {
  try {
    const scope entered{*this};
    return call(object);
  } catch (const error&) {
    return status::deinitialized;
  }
}

void* context::take_event() {
  void* event = nullptr;
  const std::scoped_lock lock{mutex_};
  if (spare_events_.empty()) {
    check(api.event_create(&event, event_without_timing), "make an event");
  } else {
    event = spare_events_.back();
    spare_events_.pop_back();
  }
  return event;
}

void context::return_event(void* event) {
  const std::scoped_lock lock{mutex_};
  spare_events_.push_back(event);
}

void context::connect_mailbox(void* variable) {
  const std::scoped_lock lock{mutex_};
  if (mailbox_ == nullptr) {
    void* memory = nullptr;
    check(api.stream_create(&mailbox_stream_, stream_non_blocking), "make a stream");
    check(api.host_allocate(&memory, sizeof(detail::mailbox), host_portable_and_mapped),
          "allocate room for kernels to print");
    mailbox_ = static_cast<detail::mailbox*>(std::memset(memory, 0, sizeof(detail::mailbox)));
    finish_at_exit(*this);
  }
  // On a stream of its own, so as to wait for nobody's work.
  const void* const address = mailbox_;
  check(api.copy(variable, &address, sizeof address, mailbox_stream_), "load a kernel");
  check(api.stream_synchronize(mailbox_stream_), "load a kernel");
}

void context::read_mailbox() {
  detail::mailbox* const box = mailbox_;
  if (box == nullptr) return;
  const std::scoped_lock lock{mutex_};

  if (live(box->sent) != messages_seen_ + drops_seen_) {
    std::vector<message> arrived;
    for (message& slot : box->printed) {
      if (live(slot.state) != message::ready) continue;
      arrived.push_back(slot);
      live(slot.state) = message::empty;
    }
    messages_seen_ += static_cast<unsigned>(arrived.size());
    if (!runtime::repetition::is_active()) runtime::print_messages(arrived);
    if (const unsigned dropped = live(box->dropped); dropped != drops_seen_) {
      drops_seen_ = dropped;
      runtime::warn_once(
          fmt::format("{}: some output of ls::print was lost, since a GPU holds {} messages between two waits; "
                      "print from fewer threads",
                      id_, detail::mailbox::slots));
    }
  }

  if (live(box->failure.state) == message::ready) {
    const std::string what = runtime::describe_failure(box->failure);
    live(box->failure.state) = message::empty;
    throw kernel_error(what);
  }
}

}  // namespace lockstep::cuda
