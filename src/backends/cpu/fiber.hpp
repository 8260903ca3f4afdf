// Stacks on which the threads of a block can wait for each other.
#pragma once

#include <boost/context/detail/fcontext.hpp>

#include <cstddef>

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
  void switch_to(fiber& next);
  /// Forgets where it was: the next switch to it calls `body` afresh.
  void restart();

private:
  static void enter(boost::context::detail::transfer_t from);
  void arrive(boost::context::detail::transfer_t from);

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
