// A fixture for tests that launch kernels compiled with them.
#pragma once

#include <lockstep/queue.hpp>

#include "support/devices.hpp"

namespace lockstep::testing {

class with_queue : public on_each_device {
protected:
  void SetUp() override {
    on_each_device::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
#ifndef __CUDACC__
    if (device().is_accelerator()) {
      ASSERT_FALSE(gpu_required()) << "this test was built without nvcc";
      GTEST_SKIP() << "this test was built without nvcc";
    }
#endif
    queue_.emplace(device());
  }

  [[nodiscard]] const lockstep::queue& queue() const { return *queue_; }

private:
  std::optional<lockstep::queue> queue_;
};

}  // namespace lockstep::testing
