// Arrays across fork and exit.
#include "array/support.hpp"
#include "support/processes.hpp"

#include <latch>
#include <thread>

namespace {

using namespace ls::testing;
using ls::array;

/// Leaves work both in the device's queue and on the tape. Each element is `steps`.
array count_to(int steps) {
  array x = ls::eval(ls::zeros(10'000));
  for (int step = 0; step < steps; ++step) x += 1;
  return x;
}

class Fork : public compiled_on_each_device {
protected:
  void SetUp() override {
#ifdef __SANITIZE_THREAD__
    GTEST_SKIP() << "ThreadSanitizer cannot start threads in a forked child";
#endif
    compiled_on_each_device::SetUp();
  }

  template <class Work>
  static void expect_in_child(Work work) {
    const auto run = [&] {
      EXPECT_NO_THROW(work());
      return HasFailure() ? 1 : 0;
    };
    EXPECT_EQ(status_of(in_child(run)), 0);
  }
};
LOCKSTEP_ON_EACH_DEVICE(Fork);

TEST_P(Fork, GivesTheChildTheArraysOrSaysWhyNot) {
  array computed = ls::eval(ls::arange(5.0)), pending = count_to(3000);
  expect_in_child([&] {
    if (device().is_accelerator()) {
      constexpr const char* why = "a forked process cannot use";
      EXPECT_ERROR(ls::device_error, why, ls::to_vector<double>(computed));
      EXPECT_ERROR(ls::device_error, why, pending[0].item<int>());
      EXPECT_ERROR(ls::device_error, why, ls::asarray({1, 2}));
      EXPECT_ERROR(ls::device_error, why, ls::sort(computed)[0].item<int>());
    } else {
      pending += computed[4];
      EXPECT_EQ(pending[0].item<int>(), 3004);
    }
    computed = pending = array{};
  });
  EXPECT_EQ((pending[0] + computed[1]).item<int>(), 3001);
}

TEST_P(Fork, LeavesTheChildTheCpu) {
  const array pending = count_to(3000);
  expect_in_child([] {
    ls::set_default_device("cpu");
    const array x = count_to(2000);
    EXPECT_EQ(ls::sum(x).item<int>(), 2000 * 10'000);
    // With this many shapes, the library clears up, and first computes what is pending on any device.
    for (int size = 1; size < 70'000; ++size) static_cast<void>(ls::broadcast_to(x[0], size));
    EXPECT_EQ(ls::sum(x + 1).item<int>(), 2001 * 10'000);
  });
  EXPECT_EQ(pending[0].item<int>(), 3000);
}

// In a new process, since the order in which the library's parts were first used must not matter.
TEST_P(Fork, WaitsForThreadsThatCompute) {
  EXPECT_IN_NEW_PROCESS("", {
    const array ones = ls::ones(1000, ls::float64, ls::device{"cpu"});
    std::latch warm{2};
    const auto compute = [&](const std::stop_token& stop) {
      array x = ls::eval(ls::ones(1000));
      for (int step = 0; !stop.stop_requested(); ++step) {
        x = ls::eval(x + 1);
        if (step % 100 == 0) static_cast<void>(x[0].item<double>());
        if (step == 0) warm.count_down();
      }
    };
    const std::jthread first{compute}, second{compute};
    warm.wait();
    EXPECT_EQ(ls::sum(ones + 1).item<int>(), 2000);
    for (int round = 0; round < 30; ++round) expect_in_child([&] { EXPECT_EQ(ls::sum(ones + 1).item<int>(), 2000); });
  });
}

class ForkOnTheCpu : public Fork {};
LOCKSTEP_ON_DEVICES(ForkOnTheCpu, "cpu");

// OpenBLAS stops its own threads at a fork.
TEST_P(ForkOnTheCpu, WaitsForAMatrixProduct) {
  EXPECT_IN_NEW_PROCESS("", {
    const array ones = ls::eval(ls::ones({600, 600}, ls::float64, ls::device{"cpu"}));
    for (int round = 0; round < 5; ++round) {
      const array product = ls::eval(ls::matmul(ones, ones));
      std::this_thread::sleep_for(std::chrono::milliseconds{round});
      expect_in_child([&] { EXPECT_EQ(ls::matmul(product, ones)(7, 7).item<int>(), 600 * 600); });
    }
  });
}

using Exit = compiled_on_each_device;
LOCKSTEP_ON_EACH_DEVICE(Exit);

TEST_P(Exit, IsSilentWithWorkPendingAndArraysInGlobals) {
  EXPECT_IN_NEW_PROCESS("^$", {
    static std::vector<array> globals;
    thread_local array of_this_thread;
    globals = {count_to(3000), ls::eval(ls::sort(count_to(10))), ls::take(ls::arange(3), ls::arange(2))};
    globals.emplace_back(globals[0][globals[0] > 1]);
    std::jthread{[] { globals.push_back(count_to(100)); }}.join();
    of_this_thread = count_to(3000);
  });
}

}  // namespace
