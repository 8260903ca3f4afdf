#include "check/launch_trace.hpp"

#include <lockstep/settings.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/block_runner.hpp"

namespace lockstep::check {
namespace {

/// How far from shared memory an address may be, and still count as a stray access to it.
constexpr std::size_t shared_margin = 1024;

constinit launch_trace* running = nullptr;  // one at a time

/// Sets a variable until the end of the scope.
template <class T>
class scoped_value {
public:
  scoped_value(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  scoped_value(const scoped_value&) = delete;
  scoped_value& operator=(const scoped_value&) = delete;
  ~scoped_value() { variable_ = before_; }

private:
  T& variable_;
  T before_;
};

/// Handles invalid addresses until the end of the scope.
class fault_handler {
public:
  explicit fault_handler(void (*handler)(int, siginfo_t*, void*)) {
    struct sigaction action{};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_RESETHAND;
    sigaction(SIGSEGV, &action, &before_);
  }
  fault_handler(const fault_handler&) = delete;
  fault_handler& operator=(const fault_handler&) = delete;
  ~fault_handler() { sigaction(SIGSEGV, &before_, nullptr); }

private:
  struct sigaction before_{};
};

}  // namespace

[[gnu::tls_model("initial-exec")]] constinit thread_local launch_trace* launch_trace::current = nullptr;

launch_trace::launch_trace(const runtime::kernel_launch& launch, detail::cpu_entry entry, history& past)
    : running_block{},
      launch_(launch),
      entry_(entry),
      past_(past),
      launch_shared_(launch.shared_bytes + 2 * shared_margin),
      order_(launch.block_threads(), get_cpu_warp_size()),
      convergence_(launch.block_threads(), get_cpu_warp_size()),
      findings_(launch, past.calls, past.reported) {
  // A run of no threads, which gives this host thread the thread-local variables of a kernel compiled from text.
  arguments = launch.arguments;
  entry(*this, {});
  shared_variables_ = thread_local_variables(reinterpret_cast<const void*>(entry));
  const auto own = std::ranges::find(shared_variables_, "lockstep::detail::this_thread", &thread_local_variable::name);
  if (own != shared_variables_.end()) {
    context_ = *own;
    shared_variables_.erase(own);
  }

  barrier = at_barrier;
  exchange = at_exchange;
  exchange_among = at_exchange_among;
  active_lanes = at_active_lanes;
  print = [](cpu_block&, const detail::message& text) {
    const scoped_value<launch_trace*> outside{current, nullptr};
    running->executor_->print(*running->executor_, text);
  };
  fail = [](cpu_block&, const detail::message& why) {
    current = nullptr;
    running->executor_->fail(*running->executor_, why);
  };
}

// These are no lambdas, whose pointers lead to a stub: unless it is inlined, the return address would be the stub's.
void launch_trace::at_barrier(cpu_block& /*traced*/, int index, detail::call_site call) {
  cpu_block& executor = *running->executor_;
  running->wait_at(stop::kind::barrier, true, __builtin_return_address(0),
                   [&] { executor.barrier(executor, index, call); });
}

const detail::warp_exchange& launch_trace::at_exchange(cpu_block& /*traced*/, int index, unsigned long long value,
                                                       detail::call_site call) {
  cpu_block& executor = *running->executor_;
  running->exchanged_ = &running->wait_at(stop::kind::warp_operation, call.line < 0, __builtin_return_address(0),
                                          [&]() -> auto& { return executor.exchange(executor, index, value, call); });
  return *running->exchanged_;
}

const detail::warp_exchange& launch_trace::at_exchange_among(cpu_block& /*traced*/, int index, unsigned long long value,
                                                             lane_mask lanes, detail::call_site call) {
  running_block& executor = *running->executor_;
  const auto wait = [&]() -> auto& { return executor.exchange_among(executor, index, value, lanes, call); };
  running->exchanged_ = &running->wait_at(stop::kind::warp_operation, call.line < 0, __builtin_return_address(0), wait,
                                          cpu::lane_wait{.lanes = lanes});
  return *running->exchanged_;
}

lane_mask launch_trace::at_active_lanes(cpu_block& /*traced*/, int index, const detail::program_point& point) {
  running_block& executor = *running->executor_;
  const auto wait = [&] { return executor.active_lanes(executor, index, point); };
  return running->wait_at(stop::kind::warp_operation, false, __builtin_return_address(0), wait,
                          cpu::lane_wait{.point = &point});
}

void launch_trace::run() {
  const scoped_value<launch_trace*> now_running{running, this};
  const fault_handler faults{on_fault};
  cpu::grid_run{launch_, run_threads, /*print_at_once=*/true}.run_blocks(0, launch_.blocks());
}

void launch_trace::run_threads(cpu_block& executor, const detail::thread_range& range) {
  if (std::ranges::count(range.first, 0) == 3) running->start_block(executor);
  for (int z = range.first[2]; z < range.last[2]; ++z) {
    for (int y = range.first[1]; y < range.last[1]; ++y) {
      for (int x = range.first[0]; x < range.last[0]; ++x) {
        if (running->run_thread(x, y, z)) return;
      }
    }
  }
}

/// Whether the thread had to wait.
bool launch_trace::run_thread(int x, int y, int z) {
  thread self{.index = x + launch_.block[0] * (y + launch_.block[1] * z),
              .stack_start = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))};
  thread_ = &self;
  {
    const scoped_value<launch_trace*> inside{current, this};
    entry_(*this, {{x, y, z}, {x + 1, y + 1, z + 1}});
  }
  arrive({.at = stop::kind::returned}, false);
  thread_ = nullptr;
  return self.has_waited;
}

void launch_trace::start_block(cpu_block& executor) {
  executor_ = static_cast<running_block*>(&executor);
  std::ranges::copy(executor.block_idx, block_idx);
  std::ranges::copy(executor.block_dim, block_dim);
  std::ranges::copy(executor.grid_dim, grid_dim);
  warp_size = executor.warp_size;
  arguments = executor.arguments;
  shared_bytes = executor.shared_bytes;
  // Memory of our own, with a margin on each side; a whole number of cache lines in, as the executor's is.
  shared = launch_shared_.data() + shared_margin - reinterpret_cast<std::uintptr_t>(launch_shared_.data()) % 64;

  order_.start_block(blocks_started_++);
  convergence_.start_block();
}

template <class Wait>
std::invoke_result_t<Wait> launch_trace::wait_at(stop::kind kind, bool orders_memory, const void* code, Wait&& wait,
                                                 std::optional<cpu::lane_wait> mask) {
  const scoped_value<launch_trace*> outside{current, nullptr};
  const scoped_value<thread*> self{thread_, thread_};  // others run meanwhile
  thread_->has_waited = true;
  arrive({.at = kind, .where = past_.calls.within(thread_->call, code)}, orders_memory, mask);
  return wait();
}

void launch_trace::arrive(stop at, bool orders_memory, std::optional<cpu::lane_wait> mask) {
  // The last lane to stop need not be in the group that goes on.
  const lane_mask own = lane_mask{1} << (thread_->index % static_cast<int>(warp_size));
  ordering_lanes_ = orders_memory ? ordering_lanes_ | own : ordering_lanes_ & ~own;

  const convergence::outcome outcome = convergence_.arrive(thread_->index, at, mask);
  if (outcome.of == stop::kind::running) return;
  if (!outcome.converged) findings_.divergence(order_.block(), outcome, convergence_.stops());
  if (outcome.of == stop::kind::barrier) {
    order_.barrier();
  } else if ((ordering_lanes_ >> std::countr_zero(outcome.lanes) & 1) != 0) {
    order_.warp_barrier(outcome.first / static_cast<int>(warp_size), outcome.lanes);
  }
}

access launch_trace::stop_at(const void* code) {
  current = nullptr;
  return {order_.now(), order_.block(), thread_->index, past_.calls.within(thread_->call, code), effect::read};
}

void launch_trace::bad_index(std::int64_t index, std::string_view into, const void* code) {
  findings_.bad_index(stop_at(code), index, into);
}

void launch_trace::division_by_zero(const void* code) { findings_.division_by_zero(stop_at(code)); }

void launch_trace::examine(std::uintptr_t address, std::size_t bytes, effect does, const void* code) {
  // The program's instrumented copy of an inline function may stand in for ours.
  const scoped_value<launch_trace*> outside{current, nullptr};
  const int index = thread_->index;
  const site where = past_.calls.within(thread_->call, code);
  const access latest{order_.now(), order_.block(), index, where, does};
  const bool writes = latest.writes(), atomic = latest.atomic();

  // An instruction mostly stays with one buffer or variable.
  region& in = recent_regions_[where % recent_regions_.size()];
  if (in.is == region::kind::unknown || address - in.address >= in.bytes) in = region_of(address);
  const auto described = [&] { return touched{latest, address, bytes, in}; };
  if (in.is == region::kind::unknown) last_unknown_ = described();

  const std::size_t offset = address - in.address;
  if (offset > in.bytes || bytes > in.bytes - offset) findings_.out_of_bounds(described());
  if (atomic) order_.atomic_access(index, address, writes);

  // Each block has shared memory of its own, though at the same addresses.
  const bool is_shared = in.is_shared();
  const auto counts = [&](const access& earlier) {
    return earlier && (!is_shared || earlier.block() == latest.block());
  };
  const auto look_for_race = [&](const witnesses& known) {
    for (const access& earlier : known) {
      if (counts(earlier) && !(earlier.atomic() && atomic) && !order_.precedes(earlier, index))
        findings_.race(described(), earlier);
    }
  };

  bool written = false;
  shadow_.for_each_piece(address, bytes, writes, [&](witnesses* past_writes, witnesses* past_reads) {
    if (past_writes != nullptr) {
      written = written || counts(past_writes->front());
      look_for_race(*past_writes);
    }
    if (writes && past_reads != nullptr) look_for_race(*past_reads);
    remember(writes ? *past_writes : *past_reads, latest, is_shared);
  });

  if (!is_shared) written = in.buffer == nullptr || in.buffer->access(offset, bytes, writes);
  if (!written && (!writes || does == effect::atomic_update)) findings_.unwritten(described());
}

region launch_trace::region_of(std::uintptr_t address) {
  if (allocation* buffer = find(past_.memory, address)) {
    return {.is = region::kind::buffer, .address = buffer->address(), .bytes = buffer->bytes(), .buffer = buffer};
  }
  if (address - reinterpret_cast<std::uintptr_t>(launch_shared_.data()) < launch_shared_.size()) {
    return {.is = region::kind::launch_shared,
            .address = reinterpret_cast<std::uintptr_t>(shared),
            .bytes = launch_.shared_bytes};
  }
  if (shared_variables_.empty() || address + shared_margin < shared_variables_.front().address) return {};

  auto variable = std::ranges::upper_bound(shared_variables_, address, {}, &thread_local_variable::address);
  if (variable != shared_variables_.begin()) --variable;
  if (address >= variable->address + variable->bytes + shared_margin) return {};
  // The shared variables of a kernel compiled from text are on the heap, where anything may be their neighbour.
  if (is_given_to_kernel(address)) return {};
  return {.is = region::kind::shared_variable,
          .address = variable->address,
          .bytes = variable->bytes,
          .variable = variable->name};
}

bool launch_trace::is_given_to_kernel(std::uintptr_t address) const {
  const auto within = [&](const void* start, std::size_t bytes) {
    return address - reinterpret_cast<std::uintptr_t>(start) < bytes;
  };
  const std::vector<detail::parameter_form>& forms = launch_.code->parameters;
  for (std::size_t index = 0; index < forms.size(); ++index) {
    if (within(arguments[index], forms[index].bytes)) return true;
  }
  return within(arguments, forms.size() * sizeof(void*)) || within(exchanged_, sizeof *exchanged_);
}

/// The latest access replaces one that is ordered before it, since a later access that races with that one races with
/// it too.
inline void launch_trace::remember(witnesses& known, access latest, bool is_shared) const {
  auto& [first, second] = known;
  if (!first || (is_shared && first.block() != latest.block())) {
    known = {latest, {}};
  } else if (!order_.precedes(first, latest.thread())) {
    second = latest;
  } else {
    // But a plain access conflicts with more than an atomic one does.
    if (latest.atomic() && !first.atomic()) second = first;
    first = latest;
  }
}

void launch_trace::on_fault(int /*signal*/, siginfo_t* fault, void* /*registers*/) {
  // Each access is shown to us just before it is made. After any other fault, return to it, and the default action.
  launch_trace* const self = std::exchange(current, nullptr);
  if (self == nullptr) return;
  const touched& last = self->last_unknown_;
  // The processor does not tell an address that lies outside the address space.
  const bool is_last =
      fault->si_code == SI_KERNEL || reinterpret_cast<std::uintptr_t>(fault->si_addr) - last.address < last.bytes;
  if (is_last) self->findings_.out_of_bounds(last);
}

}  // namespace lockstep::check
