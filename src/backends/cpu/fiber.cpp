#include "backends/cpu/fiber.hpp"

#include <lockstep/error.hpp>

#include "os/pages.hpp"

#include <atomic>

namespace lockstep::cpu {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t guard_bytes = std::size_t{64} << 10;
constexpr std::size_t mapping_bytes = guard_bytes + fiber::stack_bytes;

// Each guard splits a mapping in two, and Linux allows a process 65,530 of them.
constexpr int most_guards = 20'000;
constinit std::atomic<int> guards{0};

}  // namespace

fiber::fiber(void (*body)()) : body_(body), mapping_(os::map_stack(mapping_bytes)) {
  if (mapping_ == nullptr) {
    throw out_of_memory("cpu: out of memory for the stacks of a block's threads; use smaller blocks or fewer threads");
  }
  guarded_ = guards < most_guards && os::make_guard(mapping_, guard_bytes);
  if (guarded_) ++guards;

  // Stacks that all began at the same offset in a page would fight over the same few cache sets.
  constexpr std::size_t line_bytes = 64, offsets = 512, step = 7;  // an odd step visits every offset
  static thread_local std::size_t made = 0;
  stack_bottom_ = mapping_ + guard_bytes;
  stack_size_ = stack_bytes - (made++ * step % offsets) * line_bytes;
  restart();
}

fiber::~fiber() {
  if (mapping_ == nullptr) return;
  if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(stack_bottom_, stack_size_);
  os::unmap(mapping_, mapping_bytes);
  if (guarded_) --guards;
}

void fiber::restart() {
  if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(stack_bottom_, stack_size_);
  fake_stack_ = nullptr;
  suspended_ = context::make_fcontext(mapping_ + guard_bytes + stack_size_, stack_size_, enter);
}

void fiber::enter(context::transfer_t from) {
  fiber& self = *static_cast<fiber*>(from.data)->going_to_;
  self.arrive(from);
  self.body_();
}

}  // namespace lockstep::cpu
