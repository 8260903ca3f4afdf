// Host memory for a pool.
#pragma once

#include "runtime/memory/pool.hpp"

namespace lockstep::cpu {

/// Refuses what the machine could not hold: Linux would grant it, and kill the process that touches it.
class host_memory final : public runtime::memory_source {
public:
  /// `ordered_by` is null if no stream orders the reuse of this memory.
  explicit host_memory(runtime::stream* ordered_by) : ordered_by_(ordered_by) {}

  [[nodiscard]] std::byte* take(std::size_t bytes) override;
  void give_back(std::byte* block, std::size_t bytes) override;
  void synchronize() override;
  [[nodiscard]] std::size_t free_bytes() override;
  [[nodiscard]] bool on_host() const override { return true; }

private:
  runtime::stream* ordered_by_;
};

}  // namespace lockstep::cpu
