// Compiles that run outside the recorder's lock, side by side.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <vector>

namespace lockstep::compiler {

/// Runs once, on the first thread that gets to it.
class compile_job {
public:
  explicit compile_job(std::function<void()> work);

  [[nodiscard]] bool has_succeeded() const { return state_.load(std::memory_order_acquire) == state::succeeded; }
  [[nodiscard]] bool is_unfinished() const { return state_ == state::unfinished; }
  /// Whether a new job must take its place: its failure is forgotten, or a fork has left its thread behind.
  [[nodiscard]] bool is_spent() const;

  /// Runs it, or waits for the thread that does.
  void finish() const { done_.wait(); }

  // A failure stands for as long as the flush that waited for it goes on. A later flush tries again.
  void acknowledge_failure() { change(state::failed, state::acknowledged); }
  void throw_acknowledged_failure() const;
  void forget_failure() { change(state::acknowledged, state::forgotten); }

private:
  enum class state : std::uint8_t { unfinished, succeeded, failed, acknowledged, forgotten };

  void change(state from, state to) { state_.compare_exchange_strong(from, to); }

  std::atomic<state> state_{state::unfinished};
  int fork_depth_;
  std::shared_future<void> done_;
};

/// What a job makes. The recorder's lock covers `job`, and only the job writes `value`.
template <class T>
struct compiled {
  T value{};
  std::shared_ptr<compile_job> job{};

  [[nodiscard]] bool is_ready() const { return job && job->has_succeeded(); }
  [[nodiscard]] bool needs_a_job() const { return !job || job->is_spent(); }
};

/// Thrown in place of waiting, before anything has changed.
struct compiles_pending {
  std::vector<std::shared_ptr<compile_job>> jobs;

  /// Runs them on this thread and on the queue's.
  void wait() const;
};

/// Calls `attempt` until it no longer throws `compiles_pending`. In between it calls `wait`, which may leave the lock.
void with_compiles(const std::function<void()>& attempt, void (*wait)(const compiles_pending&));

/// Gives a job to the queue's threads, unless this thread has done so already.
void compile_in_background(const std::shared_ptr<compile_job>& job);
/// The same for a new job that the program has no reason to wait for. It goes on no list.
void compile_unawaited(const std::shared_ptr<compile_job>& job);
/// Takes the list of the jobs that this thread has given them.
[[nodiscard]] compiles_pending take_background_compiles();
/// For the end of the program: drops the jobs that have not begun, and waits for the others.
void stop_background_compiles();

}  // namespace lockstep::compiler
