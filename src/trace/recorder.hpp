// Puts each operation in the right scope, under the one lock that covers tapes, versions, layouts and plans.
#pragma once

#include "os/biased_mutex.hpp"
#include "os/threads.hpp"
#include "trace/scope.hpp"

#include <utility>

namespace lockstep::compiler {
struct compiles_pending;
}

namespace lockstep::arrays {

class tape;
class loop_trace;
struct tape_set;

struct thread_state {
  int lock_depth = 0;
  int storages = 0;  ///< made less dropped, by this thread
  int postponing = 0;
  bool keeps_lock = false;  ///< see `lock_keeping`
  int unlocks = 0;          ///< how often it has left the lock in the middle of a call
  loop_trace* innermost = nullptr;
  tape_set* tapes = nullptr;
  tape* latest_tape = nullptr;
};

/// What every operation touches. It is here so that taking the lock needs no call.
struct recorder_state {
  os::biased_mutex mutex;
  bool must_wait = false;  ///< see `wait_after_unlock`
  std::uint64_t opened_bodies = 0;
  /// One thread, usually the only one, finds its state without a call to the loader.
  std::atomic<std::uintptr_t> cached_thread{0};
  thread_state* cached_state = nullptr;
};

extern constinit recorder_state the_recorder;

[[nodiscard]] thread_state& thread_local_state();

[[nodiscard]] inline thread_state& this_thread() {
  if (the_recorder.cached_thread.load(std::memory_order_relaxed) == os::thread_identity()) [[likely]] {
    return *the_recorder.cached_state;
  }
  return thread_local_state();
}

/// A thread may take it again. No function of the user's is called under it. Whatever may flush a tape leaves it for
/// the length of a compile, and other threads may then write any array and flush any tape.
class recorder_lock {
public:
  recorder_lock() noexcept : thread_(this_thread()) {
    if (thread_.lock_depth++ == 0) the_recorder.mutex.lock(&thread_);
  }
  recorder_lock(const recorder_lock&) = delete;
  recorder_lock& operator=(const recorder_lock&) = delete;
  ~recorder_lock() {
    if (--thread_.lock_depth == 0) leave();
  }

  [[nodiscard]] thread_state& thread() const { return thread_; }

private:
  friend void wait_unlocked(const compiler::compiles_pending& pending);

  static void leave() noexcept {
    if (the_recorder.must_wait) [[unlikely]] {
      return leave_and_wait();
    }
    the_recorder.mutex.unlock();
  }
  static void leave_and_wait() noexcept;

  thread_state& thread_;
};

/// The lock at the start of a public call, where unused layouts may be dropped.
class recording : recorder_lock {
public:
  recording();

  using recorder_lock::thread;
};

/// While it lives, it decides whether this thread keeps the lock through compiles. A thread that does flushes its tape
/// only for what needs a value.
class lock_keeping {
public:
  explicit lock_keeping(bool keeps) : before_(std::exchange(thread_.keeps_lock, keeps)) {}
  lock_keeping(const lock_keeping&) = delete;
  lock_keeping& operator=(const lock_keeping&) = delete;
  ~lock_keeping() { thread_.keeps_lock = before_; }

private:
  thread_state& thread_ = this_thread();
  bool before_;
};

// All the rest needs the lock.

/// Leaves the lock, at any depth, until the compiles are done.
void wait_unlocked(const compiler::compiles_pending& pending);

/// This thread waits for the point once it has left the lock, so that other threads go on.
void wait_after_unlock(std::shared_ptr<runtime::event> point);

[[nodiscard]] tape& tape_for(runtime::device& on);
// As the members of this thread's tape.
void make_room(runtime::device& on);
void flush_if_shared(runtime::device& on);
/// Starts the work of every tape that has a check in it.
void make_pending_checks();

/// Where a node with these operands belongs: in the innermost scope that holds one of them. So what a loop's body
/// computes from outside arrays alone is done once, before the loop. With `every_iteration`, the innermost scope of
/// all.
[[nodiscard]] scope& scope_for(const char* call, runtime::device& on, std::span<const term> terms,
                               bool every_iteration);

/// A node without elements is not recorded.
[[nodiscard]] array record(const char* call, runtime::device& on, ir::node node, std::span<const term> terms,
                           bool every_iteration = false);

/// Makes `value`, a storage that nothing else refers to, the next version of `storage`.
void replace_version(array_state& storage, array value);
/// Throws unless this is a place where the array may be written.
void require_writable(const char* call, array_state& target);

/// Starts to compute the storage, if that is still to do. Returns its memory, which is null if it has no elements.
const std::shared_ptr<runtime::memory>& memory_of(const char* call, array_state& storage);

/// While it lives, operations on shared memory are not yet queued, so that those of one statement fuse.
class postponement {
public:
  postponement() { ++thread_.postponing; }
  postponement(const postponement&) = delete;
  postponement& operator=(const postponement&) = delete;
  ~postponement() { --thread_.postponing; }

private:
  thread_state& thread_ = this_thread();
};

/// Runs `write`, which reads an array's old version and stores the new, so that no other thread's write comes between
/// the two. What it records on shared memory is queued at the end.
void write_atomically(runtime::device& on, const auto& write) {
  if (this_thread().keeps_lock) return write();  // a part of a larger write
  make_room(on);
  {
    const lock_keeping until_stored{true};
    const postponement until_written;
    write();
  }
  flush_if_shared(on);
}

/// Counts bodies of loops. Returns this one's number, from 1.
std::uint64_t open_body();
void close_body();
[[nodiscard]] inline std::uint64_t bodies_opened() { return the_recorder.opened_bodies; }

}  // namespace lockstep::arrays
