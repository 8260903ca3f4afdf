#include "exec/compile_queue.hpp"

#include <lockstep/settings.hpp>

#include "os/fork.hpp"
#include "os/per_thread.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <thread>
#include <utility>

namespace lockstep::compiler {
namespace {

/// Its threads end as soon as it is empty.
class compile_queue {
public:
  compile_queue() {
    os::in_forked_child([] { os::immortal<compile_queue>().forget_threads(); });
    std::atexit(stop_background_compiles);
  }

  void push(std::shared_ptr<compile_job> job) {
    const std::scoped_lock lock{mutex_};
    if (is_stopped_) return;
    jobs_.push_back(std::move(job));
    if (threads_ >= get_thread_count()) return;
    try {
      std::thread{[this] { work(); }}.detach();
      ++threads_;
    } catch (const std::system_error&) {
      // Whoever waits for the job runs it.
    }
  }

  /// Runs them on the calling thread. `stop` waits for that too, since a compiler crashes if the program exits under
  /// it.
  void finish(const std::vector<std::shared_ptr<compile_job>>& jobs) {
    ++callers_;
    for (const std::shared_ptr<compile_job>& each : jobs) each->finish();
    --callers_;
    callers_.notify_all();
  }

  void stop() {
    {
      const std::scoped_lock lock{mutex_};
      is_stopped_ = true;
      jobs_.clear();
    }
    for (int running = threads_; running > 0; running = threads_) threads_.wait(running);
    for (int running = callers_; running > 0; running = callers_) callers_.wait(running);
  }

private:
  void work() {
    while (const std::shared_ptr<compile_job> job = next_or_leave()) job->finish();
  }

  std::shared_ptr<compile_job> next_or_leave() {
    const std::scoped_lock lock{mutex_};
    if (jobs_.empty()) {
      --threads_;
      threads_.notify_all();
      return nullptr;
    }
    std::shared_ptr<compile_job> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  void forget_threads() {
    threads_ = 0;
    callers_ = 0;
    jobs_.clear();
  }

  os::process_mutex mutex_;
  std::deque<std::shared_ptr<compile_job>> jobs_;
  std::atomic<int> threads_{0}, callers_{0};
  bool is_stopped_ = false;
};

compile_queue& shared_queue() { return os::immortal<compile_queue>(); }

/// Those of this thread's background jobs that may still be running here.
std::vector<std::shared_ptr<compile_job>>& own_jobs() {
  std::vector<std::shared_ptr<compile_job>>& jobs = os::per_thread<compiles_pending>().jobs;
  std::erase_if(jobs, [](const auto& each) { return !each->is_unfinished() || each->is_spent(); });
  return jobs;
}

}  // namespace

compile_job::compile_job(std::function<void()> work) : fork_depth_(os::fork_depth()) {
  done_ = std::async(std::launch::deferred, [this, work = std::move(work)]() mutable {
    try {
      std::exchange(work, nullptr)();  // so that what it holds goes with it
      state_ = state::succeeded;
    } catch (...) {
      state_ = state::failed;
      throw;
    }
  });
}

bool compile_job::is_spent() const {
  return state_ == state::forgotten || (is_unfinished() && fork_depth_ != os::fork_depth());
}

void compile_job::throw_acknowledged_failure() const {
  if (state_ == state::acknowledged) done_.get();
}

void compiles_pending::wait() const {
  for (std::size_t k = 1; k < jobs.size(); ++k) shared_queue().push(jobs[k]);
  shared_queue().finish(jobs);
}

void with_compiles(const std::function<void()>& attempt, void (*wait)(const compiles_pending&)) {
  struct awaited_jobs : std::vector<std::shared_ptr<compile_job>> {
    ~awaited_jobs() { std::ranges::for_each(*this, &compile_job::forget_failure); }
  } awaited;
  while (true) {
    compiles_pending missing;
    try {
      return attempt();
    } catch (compiles_pending& pending) {
      missing = std::move(pending);
    }
    wait(missing);
    std::ranges::for_each(missing.jobs, &compile_job::acknowledge_failure);
    awaited.insert(awaited.end(), missing.jobs.begin(), missing.jobs.end());
  }
}

void compile_in_background(const std::shared_ptr<compile_job>& job) {
  if (std::ranges::count(own_jobs(), job) > 0) return;
  own_jobs().push_back(job);
  shared_queue().push(job);
}

void compile_unawaited(const std::shared_ptr<compile_job>& job) { shared_queue().push(job); }
compiles_pending take_background_compiles() { return {std::exchange(own_jobs(), {})}; }
void stop_background_compiles() { shared_queue().stop(); }

}  // namespace lockstep::compiler
