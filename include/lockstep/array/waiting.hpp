// For a binding to another language: what happens while a thread waits for arrays.
#pragma once

namespace lockstep {

/// None of them is called under a lock of Lockstep's, so they may take the language's own.
struct wait_hooks {
  /// Around each wait inside an operation on arrays. `end` gets what `begin` returned.
  void* (*begin)() noexcept = nullptr;
  void (*end)(void* begun) noexcept = nullptr;
  /// Between the slices of a long `repeat`. What it throws ends that call, and leaves every array as it was.
  void (*poll)() = nullptr;
};

/// Once, before any other thread uses arrays.
void set_wait_hooks(const wait_hooks& hooks);

}  // namespace lockstep
