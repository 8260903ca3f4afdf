// In-order sequences of parallel jobs, over one pool of threads.
//
// With a thread count of N, there are N - 1 workers and one spare slot. A thread that waits for a sequence takes that
// slot and works, so that N cores run N busy threads and none has to be woken at the end. If no thread waits, a
// backup thread takes the slot within a millisecond.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <limits>
#include <memory>

namespace lockstep::cpu {

using task = std::function<void(std::int64_t)>;

/// Jobs that run one after another. A ticket is the number of jobs up to some point.
class sequence : public std::enable_shared_from_this<sequence> {
public:
  /// Calls `work` for each number in [0, count), which is not empty. Once a call throws, the job's other calls may
  /// be skipped.
  void submit(std::int64_t count, task work);
  /// The same on the calling thread, for a sequence that has no job left.
  void run_here(std::int64_t count, const task& work);
  /// Holds back later jobs, without taking up a thread.
  void submit_wait(std::shared_ptr<sequence> other, std::uint64_t ticket);

  [[nodiscard]] std::uint64_t ticket() const { return submitted_; }
  [[nodiscard]] bool reached(std::uint64_t ticket) const { return completed_ >= ticket; }
  void wait(std::uint64_t ticket);
  /// Later jobs build on the results of `earlier`, so a failure there counts here too.
  void follow(const sequence& earlier);
  /// Throws, once, the first exception that a job threw, here or in a sequence that this one has followed.
  void throw_failure();

private:
  friend class scheduler;
  struct job;
  static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

  std::atomic<std::uint64_t> submitted_{0};
  std::atomic<std::uint64_t> completed_{0};
  std::atomic<bool> claimable_{false};  // the first job may have tasks left to claim
  std::atomic<bool> failed_{false};
  std::atomic<bool> follows_failure_{false};

  // Under the scheduler's lock:
  std::deque<std::shared_ptr<job>> jobs_;
  std::uint64_t wake_at_ = never;
  std::exception_ptr failure_;
};

/// Waits for all that has been submitted to any sequence, and throws a failure that nobody has seen.
void wait_for_all_sequences();

}  // namespace lockstep::cpu
