#include "trace/recorder.hpp"

#include "exec/compile_queue.hpp"
#include "os/fork.hpp"
#include "runtime/registry.hpp"
#include "trace/checks.hpp"
#include "trace/lazy_arrays.hpp"
#include "trace/loop_trace.hpp"
#include "trace/tape.hpp"
#include "trace/waiting.hpp"

#include <algorithm>
#include <list>
#include <map>

namespace lockstep::arrays {

/// A thread's tapes. Its arrays may outlive it, so they stay, and pass to a later thread.
struct tape_set {
  std::list<tape> tapes;
  bool in_use = true;
};

// Arrays in globals outlive any object of ours that has a destructor.
constinit recorder_state the_recorder;

namespace {

struct recorder {
  std::list<tape_set> sets;
  std::map<runtime::device*, compiler::engine> engines;
  std::shared_ptr<runtime::event> wait_for;
};

constinit int open_bodies = 0;
constinit int threads_in_compiles = 0;  // their calls still use layouts
constinit int calls_before_next_drop = 0;

void unlock_in_child() {
  threads_in_compiles = 0;
  // A new thread may get the identity of one that only the parent has.
  if (the_recorder.cached_thread != os::thread_identity()) the_recorder.cached_thread = 0;
  the_recorder.mutex.unlock();
}

constexpr os::fork_handlers hold_the_lock{.before = [] { the_recorder.mutex.lock(&this_thread()); },
                                          .in_parent = [] { the_recorder.mutex.unlock(); },
                                          .in_child = unlock_in_child};
[[maybe_unused]] const bool survives_fork = (os::on_fork(os::fork_stage::arrays, hold_the_lock), true);

recorder& shared() { return os::immortal<recorder>(); }

class pending_arrays final : public runtime::deferred_work {
public:
  void flush(runtime::device& on) override {
    const recording lock;
    while (resolve_oldest(on)) {
    }
    tape_for(on).flush();
  }

  void finish(runtime::device& on) override {
    // So that what is timed after a warm-up is compiled code.
    if (const compiler::compiles_pending own = compiler::take_background_compiles(); !own.jobs.empty()) {
      const waiting announced;
      own.wait();
    }
    throw_failed_write(on);
  }
};

tape_set& adopt_tapes() {
  struct lease {
    lease() = default;
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    ~lease() {
      const recorder_lock lock;
      // The program is ending, and the compilers that this may need are still whole. An `atexit` handler comes later.
      if (os::is_main_thread()) {
        make_pending_checks();
        compiler::stop_background_compiles();
      }
      this_thread().tapes->in_use = false;
      if (the_recorder.cached_thread == os::thread_identity()) the_recorder.cached_thread = 0;
    }
  };
  runtime::set_deferred_work(os::immortal<pending_arrays>());
  std::list<tape_set>& sets = shared().sets;
  const auto free = std::ranges::find(sets, false, &tape_set::in_use);
  this_thread().tapes = free != sets.end() ? &*free : &sets.emplace_back();
  this_thread().tapes->in_use = true;
  if (sets.size() > 1) tape::expect_arrays_of_other_threads();
  thread_local const lease until_exit;
  if (the_recorder.cached_thread == 0) {
    the_recorder.cached_state = &thread_local_state();
    the_recorder.cached_thread = os::thread_identity();
  }
  return *this_thread().tapes;
}

/// False if there is no memory for some pending array, it cannot be compiled, or its GPU is lost or was the parent's.
/// That is for its reader to hear, not for a call that has nothing to do with it.
bool try_to_flush(tape& pending) {
  const lock_keeping among_all_tapes{true};
  try {
    pending.flush();
    return true;
  } catch (const out_of_memory&) {
    return false;
  } catch (const device_error&) {
    return false;
  } catch (const compile_error&) {
    return false;
  }
}

bool flush_every_tape() {
  return std::ranges::all_of(shared().sets, [](tape_set& set) { return std::ranges::all_of(set.tapes, try_to_flush); });
}

[[gnu::noinline]] void drop_layouts_if_crowded() {
  constexpr int calls_between_checks = 64, calls_between_attempts = 1 << 16;
  calls_before_next_drop = calls_between_checks;
  if (open_bodies > 0 || threads_in_compiles > 0 || !ir::layouts_crowded()) return;
  if (!flush_every_tape()) {
    calls_before_next_drop = calls_between_attempts;
    return;
  }
  for (auto& [device, engine] : shared().engines) engine.forget_plans();
  ir::drop_unpinned_layouts();
}

[[noreturn]] void refuse_ended(const char* call) {
  fail<value_error>(
      call,
      "the array was computed in the body of a loop, and has no value outside it; make it part of the loop's state");
}

}  // namespace

thread_state& thread_local_state() {
  static constinit thread_local thread_state own;
  return own;
}

void recorder_lock::leave_and_wait() noexcept {
  the_recorder.must_wait = false;
  const std::shared_ptr<runtime::event> point = std::move(shared().wait_for);
  the_recorder.mutex.unlock();
  const waiting announced;
  point->wait_quietly();
}

recording::recording() {
  if (thread().lock_depth == 1 && --calls_before_next_drop < 0) drop_layouts_if_crowded();
}

void wait_unlocked(const compiler::compiles_pending& pending) {
  thread_state& thread = this_thread();
  if (thread.keeps_lock) return pending.wait();
  ++thread.unlocks;
  ++threads_in_compiles;
  const int depth = std::exchange(thread.lock_depth, 0);
  recorder_lock::leave();
  {
    const waiting announced;
    pending.wait();
  }
  the_recorder.mutex.lock(&thread);
  thread.lock_depth = depth;
  --threads_in_compiles;
}

void wait_after_unlock(std::shared_ptr<runtime::event> point) {
  shared().wait_for = std::move(point);
  the_recorder.must_wait = true;
}

std::uint64_t open_body() {
  ++open_bodies;
  return ++the_recorder.opened_bodies;
}

void close_body() { --open_bodies; }

tape& tape_for(runtime::device& on) {
  thread_state& thread = this_thread();
  if (thread.latest_tape != nullptr && &thread.latest_tape->device() == &on) return *thread.latest_tape;
  std::list<tape>& tapes = (thread.tapes != nullptr ? *thread.tapes : adopt_tapes()).tapes;
  for (tape& each : tapes)
    if (&each.device() == &on) return *(thread.latest_tape = &each);
  return tapes.emplace_back(on, shared().engines.try_emplace(&on, on).first->second);
}

void make_room(runtime::device& on) { tape_for(on).make_room(); }
void flush_if_shared(runtime::device& on) { tape_for(on).flush_if_shared(); }

void make_pending_checks() {
  for (tape_set& set : shared().sets)
    for (tape& each : set.tapes)
      if (each.has_checks()) try_to_flush(each);
}

scope& scope_for(const char* call, runtime::device& on, std::span<const term> terms, bool every_iteration) {
  tape& own = tape_for(on);
  const thread_state& thread = this_thread();
  const int unlocks = thread.unlocks;
  scope* chosen = every_iteration && thread.innermost != nullptr ? static_cast<scope*>(thread.innermost) : &own;
  require_same_device(call, on, chosen->device());
  for (const term& each : terms) {
    if (each.storage == nullptr) continue;
    if (each.storage->device != &on) require_same_device(call, on, *each.storage->device);
    scope* const holder = each.storage->now.pending;
    if (holder == &own) continue;
    if (holder == nullptr && each.storage->now.memory && !each.storage->home) continue;
    if (holder == nullptr || holder->depth() == 0) {
      memory_of(call, *each.storage);  // another thread's pending array is computed first
      continue;
    }
    const loop_trace* open = thread.innermost;
    while (open != nullptr && open != holder) open = open->outer();
    if (open == nullptr) refuse_ended(call);
    if (holder->depth() > chosen->depth()) chosen = holder;
  }
  if (chosen == &own && !thread.keeps_lock) own.make_room();
  // During a compile, another thread may have written an operand.
  return thread.unlocks == unlocks ? *chosen : scope_for(call, on, terms, every_iteration);
}

array record(const char* call, runtime::device& on, ir::node node, std::span<const term> terms, bool every_iteration) {
  if (node.shape->size == 0) return make_storage(on, node.type, node.shape);
  scope& into = scope_for(call, on, terms, every_iteration);
  array result = into.append(node, terms);
  if (into.depth() == 0 && this_thread().postponing == 0) static_cast<tape&>(into).flush_if_shared();
  return result;
}

void require_writable(const char* call, array_state& target) {
  if (!target.writable)
    fail<value_error>(call, "the array is read-only, as a broadcast is; write to a copy from ls::copy");
  if (const auto& home = target.storage().home) home->refuse_if_mapped(true, call);
  const loop_trace* const innermost = this_thread().innermost;
  if (innermost != nullptr && !innermost->saw_birth(target.storage().birth))
    fail<value_error>(
        call, "the body of a loop cannot write an array from outside it; make that array part of the loop's state");
}

void replace_version(array_state& storage, array value) {
  array keeper;
  for (loop_trace* each = this_thread().innermost; each != nullptr; each = each->outer())
    each->keep_version(storage, keeper);
  if (array_state* const kept = detail::access::state(keeper)) move_version(*kept, storage);
  move_version(storage, *detail::access::state(value));
  storage.stamp = 0;
  if (storage.home) tape_for(*storage.device).note_shared();
}

const std::shared_ptr<runtime::memory>& memory_of(const char* call, array_state& storage) {
  while (scope* const holder = storage.now.pending) {
    if (holder->depth() > 0)
      fail<value_error>(
          call,
          "inside the body of a loop, the array stands for every iteration and has no one value; choose with "
          "ls::where, or read it after the loop");
    static_cast<tape*>(holder)->flush_for(storage);
  }
  if (storage.home) storage.home->refuse_if_mapped(false, call);
  if (!storage.now.memory && storage.now.whole->size > 0) refuse_ended(call);
  return storage.now.memory;
}

}  // namespace lockstep::arrays
