#include "backends/cpu/scheduler.hpp"

#include <lockstep/settings.hpp>

#include "backends/cpu/spin.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "os/float_environment.hpp"
#include "os/fork.hpp"
#include "runtime/diagnostics.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

namespace lockstep::cpu {

struct sequence::job {
  std::shared_ptr<sequence> owner;
  task work;
  std::int64_t count = 0;
  std::shared_ptr<sequence> awaited;  // if set, the job is only a wait for this
  std::uint64_t awaited_ticket = 0;

  /// With N shares, the thread in slot s owns the tasks s, s + N, and so on. It steals others only after its own, so a
  /// repeated job finds its data in the same core's cache, and claims seldom contend.
  struct alignas(64) share {
    std::atomic<std::int64_t> claimed{0};
  };
  std::vector<share> shares;
  std::atomic<bool> abandoned{false};

  alignas(64) std::atomic<std::int64_t> open_shares{0};
  std::atomic<std::int64_t> finished{0};
};

class scheduler {
public:
  using job = sequence::job;

  scheduler() {
    static constexpr os::fork_handlers handlers{.before = [] { instance().pause_for_fork(); },
                                                .in_parent = [] { instance().resume_after_fork(); },
                                                .in_child = [] { instance().restart_in_child(); }};
    os::on_fork(os::fork_stage::queues, handlers);
    std::atexit([] { instance().finish_at_exit(); });
  }

  static scheduler& instance() { return os::immortal<scheduler>(); }

  void submit(std::shared_ptr<job> added) {
    const int threads = get_thread_count();
    added->open_shares = std::min<std::int64_t>(added->count, threads);
    added->shares = std::vector<job::share>(added->open_shares);
    const std::scoped_lock submitting{submit_mutex_};
    if (!thread_pool_ || thread_pool_->threads() != threads) replace_thread_pool(threads);

    std::unique_lock lock{lock_};
    sequence& owner = *added->owner;
    owner.jobs_.push_back(std::move(added));
    ++owner.submitted_;
    notifications pending;
    if (owner.jobs_.size() == 1) {
      busy_.push_back(owner.shared_from_this());
      advance(owner, pending);
    }
    notify(lock, pending);
  }

  void wait(sequence& awaited, std::uint64_t ticket) {
    const auto reached = [&] { return awaited.reached(ticket); };
    while (!reached()) {
      if (const std::unique_lock slot{spare_slot_, std::try_to_lock}) {
        const os::default_float_environment environment;
        while (spin_until([&] { return reached() || awaited.claimable_; }, spin_time) && !reached()) {
          if (const auto found = claimable_job(&awaited)) work_on(*found, spare_slot, /*stays=*/false);
        }
      }
      std::unique_lock lock{lock_};
      if (reached()) return;
      awaited.wake_at_ = std::min(awaited.wake_at_, ticket);
      ++waiters_;
      const int seen = wake_ups_;
      lock.unlock();
      wake_ups_.wait(seen);
      --waiters_;
    }
  }

  void run_here(sequence& owner, std::int64_t count, const task& work) {
    const bool was_in_task = std::exchange(in_task, true);
    try {
      for (std::int64_t index = 0; index < count; ++index) work(index);
    } catch (...) {
      note_failure(owner.shared_from_this());
    }
    in_task = was_in_task;
  }

  void wait_for_all() {
    std::vector<std::shared_ptr<sequence>> busy;
    {
      const std::scoped_lock lock{lock_};
      busy = busy_;
    }
    for (const auto& each : busy) wait(*each, each->ticket());
  }

  /// The failure of one sequence, or of any.
  std::exception_ptr take_failure(const sequence* of) {
    const std::scoped_lock lock{lock_};
    const auto at = std::ranges::find_if(failed_, [&](const auto& each) { return of == nullptr || each.get() == of; });
    if (at == failed_.end()) return nullptr;
    (*at)->failed_ = false;
    std::exception_ptr failure = std::exchange((*at)->failure_, nullptr);
    failed_.erase(at);
    return failure;
  }

private:
  /// Whom a change under the lock must wake, once the lock is free.
  struct notifications {
    std::int64_t tasks = 0;
    bool wake_waiters = false;
  };

  static constexpr int spare_slot = 0;
  static inline thread_local bool in_task = false;

  void replace_thread_pool(int threads) {
    std::shared_ptr<thread_pool> other =
        thread_pool::start(threads, {.work = [](int slot) { instance().work(slot); },
                                     .work_in_spare_slot = [] { return instance().work_in_spare_slot(); }});
    {
      const std::scoped_lock lock{lock_};
      thread_pool_.swap(other);
    }
    if (!other) return;
    other->stop();
    thread_pool_->request_workers(threads);  // in place of the requests that the old pool will not take
  }

  static void complete_first(sequence& owner, notifications& pending) {
    owner.jobs_.pop_front();
    if (++owner.completed_ < owner.wake_at_) return;
    owner.wake_at_ = sequence::never;
    pending.wake_waiters = true;
  }

  /// Opens the first job of a sequence in which none is open, after any waits that are over.
  void advance(sequence& owner, notifications& pending) {
    while (!owner.jobs_.empty()) {
      const job& first = *owner.jobs_.front();
      if (!first.awaited) {
        owner.claimable_ = true;
        ++claimable_;
        pending.tasks += first.count;
        return;
      }
      if (!first.awaited->reached(first.awaited_ticket)) return;
      owner.follow(*first.awaited);
      complete_first(owner, pending);
    }
    std::erase_if(busy_, [&](const auto& each) { return each.get() == &owner; });
  }

  void release_waiting_sequences(notifications& pending) {
    const auto is_released = [](const auto& each) {
      const job& first = *each->jobs_.front();
      return first.awaited && first.awaited->reached(first.awaited_ticket);
    };
    for (auto at = std::ranges::find_if(busy_, is_released); at != busy_.end();
         at = std::ranges::find_if(busy_, is_released)) {
      const std::shared_ptr<sequence> released = *at;
      advance(*released, pending);
    }
  }

  void notify(std::unique_lock<spin_lock>& lock, notifications pending) {
    const std::shared_ptr<thread_pool> current = thread_pool_;
    // A waiter that went to sleep near the end of one job can help with the next.
    const bool wake =
        pending.wake_waiters || (waiters_ > 0 && pending.tasks >= current->threads() && !spare_slot_.taken());
    if (wake) ++wake_ups_;
    lock.unlock();
    current->request_workers(pending.tasks);
    if (wake) wake_ups_.notify_all();
  }

  /// A job with tasks left, of this sequence or of any. It visits the sequences round robin.
  std::shared_ptr<job> claimable_job(const sequence* of) {
    if (claimable_ == 0) return nullptr;
    const std::scoped_lock lock{lock_};
    for (std::size_t tried = 0; tried < busy_.size(); ++tried) {
      sequence& each = *busy_[++cursor_ % busy_.size()];
      if (each.claimable_ && (of == nullptr || &each == of)) return each.jobs_.front();
    }
    return nullptr;
  }

  /// Returns how many tasks this thread ran.
  std::int64_t work_on_share(job& open, std::int64_t share) {
    const std::int64_t step = std::ssize(open.shares);
    std::atomic<std::int64_t>& claimed = open.shares[share].claimed;
    std::int64_t ran = 0;
    // Looking first leaves the line of a finished share in every cache.
    for (; share + claimed.load(std::memory_order_relaxed) * step < open.count; ++ran) {
      const std::int64_t index = share + claimed++ * step;
      if (index >= open.count) break;
      if (index + step >= open.count && --open.open_shares == 0) {
        open.owner->claimable_ = false;
        --claimable_;
      }
      try {
        if (!open.abandoned.load(std::memory_order_relaxed)) open.work(index);
      } catch (...) {
        open.abandoned = true;
        note_failure(open.owner);
      }
    }
    return ran;
  }

  /// A thread that `stays` looks for more work afterwards, so it need not wake another for the next job's first task.
  void work_on(job& open, int slot, bool stays) {
    const std::int64_t shares = std::ssize(open.shares);
    std::int64_t claimed = 0;
    in_task = true;
    for (std::int64_t tried = 0; tried < shares; ++tried) claimed += work_on_share(open, (slot + tried) % shares);
    in_task = false;
    if (claimed == 0 || open.finished.fetch_add(claimed) + claimed < open.count) return;

    open.work = nullptr;  // what it captured is gone before anyone can see that it is done
    std::unique_lock lock{lock_};
    notifications pending;
    complete_first(*open.owner, pending);
    advance(*open.owner, pending);
    release_waiting_sequences(pending);
    if (stays && pending.tasks > 0) --pending.tasks;
    notify(lock, pending);
  }

  void note_failure(const std::shared_ptr<sequence>& owner) {
    const std::scoped_lock lock{lock_};
    if (owner->failed_.exchange(true)) return;
    owner->failure_ = std::current_exception();
    failed_.push_back(owner);
  }

  void work(int slot) {
    while (const auto found = claimable_job(nullptr)) work_on(*found, slot, /*stays=*/true);
  }

  bool work_in_spare_slot() {
    if (const std::unique_lock slot{spare_slot_, std::try_to_lock}) work(spare_slot);
    const std::scoped_lock lock{lock_};
    return !busy_.empty();
  }

  // A child inherits results, never work in progress.
  void pause_for_fork() {
    submit_mutex_.lock();
    if (!in_task) wait_for_all();
    lock_.lock();
  }

  void resume_after_fork() {
    lock_.unlock();
    submit_mutex_.unlock();
  }

  void restart_in_child() {
    if (thread_pool_) inherited_pools_.push_back(std::move(thread_pool_));
    spare_slot_.unlock();
    waiters_ = 0;
    resume_after_fork();
  }

  // Kernels may print, and may use globals that are about to go.
  void finish_at_exit() {
    if (in_task) return;
    wait_for_all();
    try {
      if (const auto failure = take_failure(nullptr)) std::rethrow_exception(failure);
    } catch (const std::exception& unseen) {
      runtime::warn_unseen_failure(unseen.what());
    } catch (...) {
      runtime::warn_unseen_failure("a kernel threw");
    }
  }

  std::mutex submit_mutex_;  // one submitter at a time, and none during a fork
  // Their threads stayed in the parent, so they cannot be destroyed.
  std::vector<std::shared_ptr<thread_pool>> inherited_pools_;
  alignas(64) spin_lock spare_slot_;
  alignas(64) std::atomic<int> wake_ups_{0};
  std::atomic<int> waiters_{0};

  // How many sequences have tasks left, so that a late worker takes no lock.
  alignas(64) std::atomic<int> claimable_{0};

  alignas(64) spin_lock lock_;
  std::shared_ptr<thread_pool> thread_pool_;  // written under `submit_mutex_` too
  std::vector<std::shared_ptr<sequence>> busy_;
  std::vector<std::shared_ptr<sequence>> failed_;
  std::size_t cursor_ = 0;
};

void sequence::submit(std::int64_t count, task work) {
  auto added = std::make_shared<job>();
  added->owner = shared_from_this();
  added->work = std::move(work);
  added->count = count;
  scheduler::instance().submit(std::move(added));
}

void sequence::run_here(std::int64_t count, const task& work) { scheduler::instance().run_here(*this, count, work); }

void sequence::submit_wait(std::shared_ptr<sequence> other, std::uint64_t ticket) {
  auto added = std::make_shared<job>();
  added->owner = shared_from_this();
  added->awaited = std::move(other);
  added->awaited_ticket = ticket;
  scheduler::instance().submit(std::move(added));
}

void sequence::wait(std::uint64_t ticket) {
  if (!reached(ticket)) scheduler::instance().wait(*this, ticket);
}

void sequence::follow(const sequence& earlier) {
  if (earlier.failed_ || earlier.follows_failure_) follows_failure_ = true;
}

void sequence::throw_failure() {
  if (!failed_ && !follows_failure_) return;
  const sequence* const failed_in = follows_failure_.exchange(false) && !failed_ ? nullptr : this;
  if (const auto failure = scheduler::instance().take_failure(failed_in)) std::rethrow_exception(failure);
}

void wait_for_all_sequences() {
  scheduler::instance().wait_for_all();
  if (const auto failure = scheduler::instance().take_failure(nullptr)) std::rethrow_exception(failure);
}

}  // namespace lockstep::cpu
