// One launch under the checker. The CPU's own executor runs it, a block at a time on one host thread, and this stands
// between the executor and the kernel, so that it knows which thread makes each access.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "check/allocations.hpp"
#include "check/call_tree.hpp"
#include "check/convergence.hpp"
#include "check/findings.hpp"
#include "check/ordering.hpp"
#include "check/shadow.hpp"
#include "check/symbols.hpp"
#include "runtime/kernel.hpp"

namespace lockstep::check {

/// What lasts from one launch to the next.
struct history {
  allocations memory;
  call_tree calls;
  known_mistakes reported;
};

class launch_trace : detail::running_block {
public:
  /// Set while this host thread is in a kernel's own code.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local launch_trace* current;

  launch_trace(const runtime::kernel_launch& launch, detail::cpu_entry entry, history& past);

  /// Throws what the launch would without the checker.
  void run();

  // The hooks. `code` is a return address in the kernel.

  void enter(const void* code) {
    if (++thread_->depth <= deepest_call) thread_->call = past_.calls.within(thread_->call, code);
  }
  void leave() {
    if (thread_->depth-- <= deepest_call) thread_->call = past_.calls.caller_of(thread_->call);
  }

  void touch(const volatile void* pointer, std::size_t bytes, effect does, const void* code) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    const auto stack_end = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    const bool on_own_stack = address >= stack_end && address < thread_->stack_start;
    const bool is_block =
        address - reinterpret_cast<std::uintptr_t>(static_cast<running_block*>(this)) < sizeof(running_block);
    if (!on_own_stack && !is_block && address - context_.address >= context_.bytes) {
      examine(address, bytes, does, code);
    }
  }

  void fence() { order_.fence(thread_->index); }

  [[noreturn]] void bad_index(std::int64_t index, std::string_view into, const void* code);
  [[noreturn]] void division_by_zero(const void* code);

private:
  static constexpr int deepest_call = 40;  // or recursion would fill the call tree

  struct thread {
    int index = 0;
    std::uintptr_t stack_start = 0;
    site call = call_tree::root;
    int depth = 0;
    bool has_waited = false;
  };

  static void at_barrier(cpu_block& traced, int index, detail::call_site call);
  static const detail::warp_exchange& at_exchange(cpu_block& traced, int index, unsigned long long value,
                                                  detail::call_site call);
  static const detail::warp_exchange& at_exchange_among(cpu_block& traced, int index, unsigned long long value,
                                                        lane_mask lanes, detail::call_site call);
  static lane_mask at_active_lanes(cpu_block& traced, int index, const detail::program_point& point);
  static void run_threads(cpu_block& executor, const detail::thread_range& range);
  [[nodiscard]] bool run_thread(int x, int y, int z);
  void start_block(cpu_block& executor);
  template <class Wait>
  std::invoke_result_t<Wait> wait_at(stop::kind kind, bool orders_memory, const void* code, Wait&& wait,
                                     std::optional<cpu::lane_wait> mask = {});
  void arrive(stop at, bool orders_memory, std::optional<cpu::lane_wait> mask = {});
  /// Leaves the kernel's code for good, and says which thread was where.
  [[nodiscard]] access stop_at(const void* code);

  void examine(std::uintptr_t address, std::size_t bytes, effect does, const void* code);
  [[nodiscard]] region region_of(std::uintptr_t address);
  /// Whether the address is in the launch's arguments, or in the result of a warp operation.
  [[nodiscard]] bool is_given_to_kernel(std::uintptr_t address) const;
  void remember(witnesses& known, access latest, bool is_shared) const;
  static void on_fault(int signal, siginfo_t* fault, void* registers);

  const runtime::kernel_launch& launch_;
  detail::cpu_entry entry_;
  history& past_;
  running_block* executor_ = nullptr;
  thread* thread_ = nullptr;
  const detail::warp_exchange* exchanged_ = nullptr;
  std::uint32_t blocks_started_ = 0;
  lane_mask ordering_lanes_ = 0;  // of the running warp: those whose latest stop orders memory

  std::vector<thread_local_variable> shared_variables_;
  thread_local_variable context_;  // Lockstep's own, through which a thread knows its index
  std::vector<std::byte> launch_shared_;

  ordering order_;
  convergence convergence_;
  shadow shadow_;
  findings findings_;
  std::array<region, 256> recent_regions_{};  // by site
  touched last_unknown_;                      // for the report of a fault
};

}  // namespace lockstep::check
