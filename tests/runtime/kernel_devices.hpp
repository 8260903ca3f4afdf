// A fixture for tests that launch kernels compiled with them.
#pragma once

#include <lockstep/detail/launch.hpp>
#include <lockstep/queue.hpp>

#include "support/devices.hpp"

namespace lockstep::testing {

class with_queue : public on_each_device {
protected:
  void SetUp() override {
    on_each_device::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    constexpr detail::gpu_api built_for = detail::api_of<detail::this_compiler>;
    if (device().is_accelerator() &&
        built_for != (device().api() == "hip" ? detail::gpu_api::hip : detail::gpu_api::cuda)) {
      ASSERT_FALSE(gpu_required()) << "this test was not built for " << device().id();
      GTEST_SKIP() << "this test was not built for " << device().id();
    }
    queue_.emplace(device());
  }

  [[nodiscard]] const lockstep::queue& queue() const { return *queue_; }

private:
  std::optional<lockstep::queue> queue_;
};

}  // namespace lockstep::testing
