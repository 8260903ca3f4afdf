// Buffers under made-up addresses. The runtime computes with addresses, and OpenCL 1.2 has none.
#pragma once

#include "backends/opencl/context.hpp"
#include "runtime/memory/pool.hpp"

#include <atomic>

namespace lockstep::opencl {

struct place {
  context* owner = nullptr;  ///< null for host memory
  handle buffer = nullptr;
  size_t offset = 0;
};

[[nodiscard]] place place_of(const void* address);

/// Defines `LS_AT`.
extern const std::string_view address_source;

class device_memory final : public runtime::memory_source {
public:
  device_memory(context& owner, runtime::device& device) : owner_(&owner), device_(&device) {}

  [[nodiscard]] std::byte* take(size_t bytes) override;
  void give_back(std::byte* block, size_t bytes) override;
  void synchronize() override { device_->synchronize(); }
  /// OpenCL does not tell what other programs hold.
  [[nodiscard]] size_t free_bytes() override { return device_->description().properties.memory_bytes - taken_; }

private:
  context* owner_;
  runtime::device* device_;
  std::atomic<size_t> taken_ = 0;
};

}  // namespace lockstep::opencl
