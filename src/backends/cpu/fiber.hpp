// Stacks on which the threads of a block can wait for each other.
#pragma once

#include <boost/context/detail/fcontext.hpp>

#include <cstddef>

// Present when the program runs under AddressSanitizer, which has to be told of each change of stack.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
}

namespace lockstep::cpu {

class fiber {
public:
  static constexpr std::size_t stack_bytes = std::size_t{256} << 10;

  /// Stands for the stack that the calling thread is on.
  fiber() = default;
  /// The first switch to it calls `body`, which never returns. Throws `out_of_memory`.
  explicit fiber(void (*body)());
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;
  ~fiber();

  /// Leaves this fiber, the running one. Returns when some fiber switches back to it.
  /// Inline, because after a switch the processor mispredicts each return to a frame that was live before it.
  [[gnu::always_inline]] void switch_to(fiber& next) {
    going_to_ = &next;
    if (__sanitizer_start_switch_fiber != nullptr) [[unlikely]] {
      __sanitizer_start_switch_fiber(&fake_stack_, next.stack_bottom_, next.stack_size_);
    }
    arrive(boost::context::detail::jump_fcontext(next.suspended_, this));
  }

  /// Forgets where it was: the next switch to it calls `body` afresh.
  void restart();

private:
  static void enter(boost::context::detail::transfer_t from);

  void arrive(boost::context::detail::transfer_t from) {
    auto& previous = *static_cast<fiber*>(from.data);
    previous.suspended_ = from.fctx;
    if (__sanitizer_finish_switch_fiber != nullptr) [[unlikely]] {
      __sanitizer_finish_switch_fiber(fake_stack_, &previous.stack_bottom_, &previous.stack_size_);
    }
  }

  boost::context::detail::fcontext_t suspended_ = nullptr;
  fiber* going_to_ = nullptr;
  void (*body_)() = nullptr;
  std::byte* mapping_ = nullptr;
  bool guarded_ = false;

  // For AddressSanitizer:
  const void* stack_bottom_ = nullptr;
  std::size_t stack_size_ = 0;
  void* fake_stack_ = nullptr;
};

}  // namespace lockstep::cpu
