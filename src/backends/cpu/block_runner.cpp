#include "backends/cpu/block_runner.hpp"

#include <lockstep/detail/cpu_thread.hpp>
#include <lockstep/error.hpp>

#include "backends/cpu/fiber.hpp"
#include "backends/cpu/lane_groups.hpp"
#include "os/per_thread.hpp"
#include "runtime/messages.hpp"
#include "runtime/profile/instrumentation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <exception>
#include <memory>
#include <utility>

namespace lockstep::cpu {

using detail::call_site;
using detail::coordinate;

/// One for each host thread.
class block_runner : public detail::running_block {
public:
  block_runner() : running_block{detail::outside_kernel, nullptr, nullptr, {}} {}

  void run(grid_run& grid, std::int64_t first, std::int64_t last) {
    prepare(grid);
    // A failed check leaves the kernel as it does on a GPU: at once, through `noexcept`, destroying nothing.
    if (setjmp(escape_) == 0) {
      try {
        run_blocks(first, last);
        disconnect();
        return;
      } catch (...) {
        failure_ = std::current_exception();
      }
    }
    disconnect();
    std::ranges::fill(innermost_point, nullptr);
    forget_masks(with_mask_);
    idle_.clear();
    for (fiber& each : fibers_) {
      each.restart();
      idle_.push_back(&each);
    }
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }

private:
  static constexpr int nobody = -1;

  /// Each lane that has not returned is running, or in one of these.
  struct warp {
    lane_mask ready = 0;
    lane_mask at_barrier = 0;
  };

  static block_runner& of(cpu_block& block) { return static_cast<block_runner&>(block); }

  void connect() {
    barrier = [](cpu_block& block, int thread, call_site) { of(block).wait_at_barrier(thread); };
    exchange = [](cpu_block& block, int thread, unsigned long long value,
                  call_site site) -> const detail::warp_exchange& {
      return of(block).wait_for_warp(thread, value, site);
    };
    exchange_among = [](cpu_block& block, int thread, unsigned long long value, lane_mask lanes,
                        call_site site) -> const detail::warp_exchange& {
      if (lanes != of(block).whole_warp_) [[unlikely]] {
        of(block).note_mask(thread, {.lanes = lanes}, site);
      }
      return of(block).wait_for_warp(thread, value, site);
    };
    active_lanes = [](cpu_block& block, int thread, const detail::program_point& point) {
      of(block).note_mask(thread, {.point = &point}, {});
      return of(block).wait_for_warp(thread, 0, of(block).gathering_at_).present;
    };
    print = [](cpu_block& block, const detail::message& text) { of(block).run_->print(text); };
    fail = [](cpu_block& block, const detail::message& why) {
      of(block).failure_ = std::make_exception_ptr(kernel_error(runtime::describe_failure(why)));
      of(block).abandon();
    };
  }

  /// The thread's last kernel still points here, and the host may call that kernel's helpers.
  void disconnect() { static_cast<cpu_block&>(*this) = detail::outside_kernel; }

  void prepare(grid_run& grid) {
    connect();
    run_ = &grid;
    const runtime::kernel_launch& launch = grid.launch_;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      block_dim[axis] = coordinate{launch.block[axis]};
      grid_dim[axis] = coordinate{launch.grid[axis]};
    }
    warp_size = coordinate{grid.warp_size_};
    warp_shift_ = std::countr_zero(static_cast<unsigned>(grid.warp_size_));
    whole_warp_ = ~lane_mask{0} >> (64 - grid.warp_size_);
    warp_count_ = (launch.block_threads() + grid.warp_size_ - 1) >> warp_shift_;
    shared_storage_.resize(std::max(shared_storage_.size(), launch.shared_bytes / sizeof(grid_run::cache_line) + 1));
    shared = shared_storage_.data();
    shared_bytes = static_cast<index_t>(launch.shared_bytes);
    arguments = grid.arguments_.data();
    running_ = &native_;
  }

  [[gnu::noinline]] void run_blocks(std::int64_t first, std::int64_t last) {
    const auto [width, height, depth] = run_->launch_.grid;
    const std::array<int, 3> shape = run_->launch_.block;
    const detail::thread_range everyone{{0, 0, 0}, {shape[0], shape[1], shape[2]}};
    std::int64_t x = first % width, y = first / width % height, z = first / width / height;
    for (std::int64_t block = first; block < last; ++block) {
      block_idx[0] = coordinate{x};
      block_idx[1] = coordinate{y};
      block_idx[2] = coordinate{z};
      cooperating_ = false;
      run_->entry_(*this, everyone);
      if (cooperating_) finish_block();
      if (++x < width) continue;
      x = 0;
      if (++y < height) continue;
      y = 0;
      ++z;
    }
  }

  /// The threads before this one have returned, and those after it have not begun.
  void begin_cooperating(int thread) {
    cooperating_ = true;
    const int threads = run_->launch_.block_threads();
    const auto lanes_below = [&](int bound, int index) {
      const int lanes = std::clamp(bound - (index << warp_shift_), 0, 1 << warp_shift_);
      return lanes == 64 ? ~lane_mask{0} : (lane_mask{1} << lanes) - 1;
    };
    for (int index = 0; index < warp_count_; ++index) {
      warps_[index] = {.ready = lanes_below(threads, index) & ~lanes_below(thread + 1, index)};
    }
    warp_ = thread >> warp_shift_;
    gathering_->present = gathering_->nonzero = 0;
    std::fill_n(fiber_of_.begin(), threads, nullptr);
    fiber_of_[thread] = &native_;
  }

  [[nodiscard]] int lane_of(int thread) const { return thread & ((1 << warp_shift_) - 1); }

  void wait_at_barrier(int thread) {
    if (!cooperating_) [[unlikely]] {
      begin_cooperating(thread);
    }
    warps_[warp_].at_barrier |= lane_mask{1} << lane_of(thread);
    resume(next_thread());
  }

  void note_mask(int thread, lane_wait wait, call_site site) {
    const int lane = lane_of(thread);
    waits_[lane] = wait;
    waiting_at_[lane] = site;
    with_mask_ |= lane_mask{1} << lane;
  }

  void forget_masks(lane_mask lanes) {
    with_mask_ &= ~lanes;
    for (; lanes != 0; lanes &= lanes - 1) waits_[std::countr_zero(lanes)] = {};
  }

  [[gnu::always_inline]] const detail::warp_exchange& wait_for_warp(int thread, unsigned long long value,
                                                                    call_site site) {
    if (!cooperating_) [[unlikely]] {
      begin_cooperating(thread);
    }
    const int lane = lane_of(thread);
    gathering_->values[lane] = value;
    gathering_->present |= lane_mask{1} << lane;
    gathering_->nonzero |= lane_mask{value != 0} << lane;
    gathering_at_ = site;
    resume(next_thread());
    return *gathered_;
  }

  int next_thread() {
    if (warps_[warp_].ready == 0 && !find_ready_warp()) return nobody;
    lane_mask& ready = warps_[warp_].ready;
    const int lane = std::countr_zero(ready);
    ready &= ready - 1;
    return (warp_ << warp_shift_) + lane;
  }

  bool find_ready_warp() {
    if (with_mask_ != 0) [[unlikely]] {
      release_group();
      return true;
    }
    if (gathering_->present != 0) {
      if (warps_[warp_].at_barrier != 0) refuse_split_warp();
      warps_[warp_].ready = gathering_->present;
      std::swap(gathering_, gathered_);  // early lanes start on the next operation while late ones read this one
      gathering_->present = gathering_->nonzero = 0;
      return true;
    }
    for (int pass = 0; pass < 2; ++pass) {
      for (; warp_ < warp_count_; ++warp_) {
        if (warps_[warp_].ready != 0) return true;
      }
      for (warp& each : std::span{warps_}.first(warp_count_)) each.ready = std::exchange(each.at_barrier, 0);
      warp_ = 0;
    }
    return false;
  }

  /// Some of the waiting lanes go on. Each reads what they gathered before the next group is chosen.
  [[gnu::noinline]] void release_group() {
    const lane_mask group = next_group(waits_, gathering_->present, warps_[warp_].at_barrier);
    if (group == 0) refuse_masks();
    *gathered_ = *gathering_;
    gathered_->present &= group;
    gathered_->nonzero &= group;
    gathering_->present &= ~group;
    gathering_->nonzero &= ~group;
    forget_masks(group);
    warps_[warp_].ready = group;
  }

  [[nodiscard]] int first_of(lane_mask lanes) const { return (warp_ << warp_shift_) + std::countr_zero(lanes); }

  /// The first of `waiting` is at a warp operation that cannot complete without the first of `missing`.
  [[noreturn, gnu::cold]] void fail_stuck_warp(call_site site, lane_mask waiting, lane_mask missing,
                                               std::string_view why) {
    failure_ = std::make_exception_ptr(kernel_error(fmt::format(
        "{}:{}: in kernel {}, thread {} of block ({}, {}, {}) is at this warp operation while thread {}{}", site.file,
        std::abs(site.line), run_->launch_.code->name, first_of(waiting), static_cast<index_t>(block_idx[0]),
        static_cast<index_t>(block_idx[1]), static_cast<index_t>(block_idx[2]), first_of(missing), why)));
    abandon();
  }

  [[noreturn, gnu::cold]] void refuse_masks() {
    const int lane = std::countr_zero(with_mask_);
    fail_stuck_warp(waiting_at_[lane], with_mask_,
                    missing_lanes(waits_, lane, gathering_->present, warps_[warp_].at_barrier),
                    ", which its mask names, is at a barrier or gives another mask; name just the lanes that take "
                    "part, in each of them");
  }

  [[noreturn, gnu::cold]] void refuse_split_warp() {
    fail_stuck_warp(gathering_at_, gathering_->present, warps_[warp_].at_barrier,
                    " of its warp is at a barrier; every lane that has not returned must reach a warp operation, so "
                    "move it out of the branch");
  }

  /// Gives the processor to a thread, or to the block's end if there is none.
  [[gnu::always_inline]] void resume(int thread) {
    fiber* next = thread == nobody ? &native_ : fiber_of_[thread];
    if (next == nullptr) next = fiber_to_start(thread);
    if (next == running_) return;
    std::exchange(running_, next)->switch_to(*next);
    if (failure_) [[unlikely]] {
      abandon();
    }
  }

  fiber* fiber_to_start(int thread) {
    if (idle_.empty()) add_fiber();
    starting_ = thread;
    fiber* const chosen = idle_.back();
    idle_.pop_back();
    return chosen;
  }

  [[gnu::cold]] void add_fiber() {
    try {
      idle_.reserve(most_threads);
      idle_.push_back(&fibers_.emplace_back([] { os::per_thread<block_runner>().run_fiber(); }));
      return;
    } catch (...) {
      failure_ = std::current_exception();
    }
    abandon();
  }

  [[noreturn]] void run_fiber() {
    for (;;) {
      fiber_of_[starting_] = running_;
      run_alone(starting_);
      idle_.push_back(running_);  // and so the first choice if the next thread has yet to begin
      resume(next_thread());
    }
  }

  void run_alone(int thread) {
    const auto [width, height, depth] = run_->launch_.block;
    const int x = thread % width, y = thread / width % height, z = thread / width / height;
    try {
      run_->entry_(*this, {{x, y, z}, {x + 1, y + 1, z + 1}});
      return;
    } catch (...) {
      failure_ = std::current_exception();
    }
    abandon();
  }

  /// The thread on the native stack has returned. The others go on until they all have.
  void finish_block() { resume(next_thread()); }

  [[noreturn]] void abandon() {
    if (running_ != &native_) std::exchange(running_, &native_)->switch_to(native_);
    std::longjmp(escape_, 1);
  }

  grid_run* run_ = nullptr;
  std::vector<grid_run::cache_line> shared_storage_;
  std::exception_ptr failure_;
  std::jmp_buf escape_{};

  bool cooperating_ = false;
  int warp_shift_ = 0;
  int warp_count_ = 0;
  int warp_ = 0;  // the one that is running
  std::array<warp, most_threads / 32> warps_{};
  std::array<detail::warp_exchange, 2> exchanges_{};
  detail::warp_exchange* gathering_ = &exchanges_[0];
  detail::warp_exchange* gathered_ = &exchanges_[1];
  call_site gathering_at_{};
  lane_mask whole_warp_ = 0;
  lane_mask with_mask_ = 0;  // the waiting lanes that do not wait for the whole warp
  std::array<lane_wait, 64> waits_{};
  std::array<call_site, 64> waiting_at_{};

  fiber native_;
  fiber* running_ = &native_;
  int starting_ = 0;
  std::array<fiber*, most_threads> fiber_of_{};  // null until the thread begins
  std::deque<fiber> fibers_;
  std::vector<fiber*> idle_;
};

grid_run::grid_run(const runtime::kernel_launch& launch, detail::cpu_entry entry, bool print_at_once)
    : launch_(launch), entry_(entry), warp_size_(get_cpu_warp_size()) {
  gather_limit_ = print_at_once ? 1 : detail::mailbox::slots;
  if (runtime::maybe_instrumented() && runtime::repetition::is_active()) gather_limit_ = 0;
  const std::vector<detail::parameter_form>& forms = launch.code->parameters;
  const auto lines_for = [](std::size_t bytes) { return (bytes + sizeof(cache_line) - 1) / sizeof(cache_line); };
  std::size_t lines = 0;
  for (const detail::parameter_form& form : forms) lines += lines_for(form.bytes);
  argument_bytes_.resize(lines);
  arguments_.reserve(forms.size());
  cache_line* place = argument_bytes_.data();
  for (std::size_t index = 0; index < forms.size(); ++index) {
    arguments_.push_back(std::memcpy(place, launch.arguments[index], forms[index].bytes));
    place += lines_for(forms[index].bytes);
  }
  launch_.arguments = arguments_.data();
}

grid_run::~grid_run() { runtime::print_messages(printed_); }

void grid_run::run_blocks(std::int64_t first, std::int64_t last) {
  os::per_thread<block_runner>().run(*this, first, last);
}

void grid_run::print(const detail::message& text) {
  if (gather_limit_ == 0) return;  // another device has printed it
  const std::scoped_lock lock{print_mutex_};
  printed_.push_back(text);
  if (printed_.size() < gather_limit_) return;
  runtime::print_messages(printed_);
  printed_.clear();
}

}  // namespace lockstep::cpu
