// Runs the programs of examples/kernels, each of which checks its own answer.
#include <filesystem>
#include <string>

#include "runtime/kernel_devices.hpp"
#include "runtime/process.hpp"

namespace {

using Course = lockstep::testing::with_queue;
LOCKSTEP_ON_DEVICES(Course, "cpu", "cuda");

TEST_P(Course, EveryLessonFindsItsAnswerRight) {
  const std::string praise = " on " + std::string{device().name()} + ": every bit is right";
  int lessons = 0;
  for (const auto& program : std::filesystem::directory_iterator{LOCKSTEP_LESSONS}) {
    const auto [status, output] =
        lockstep::runtime::run_process({"env", std::string{"LOCKSTEP_DEVICE="} + GetParam(), program.path()});
    EXPECT_EQ(status, 0) << program.path() << '\n' << output;
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, praise, output);
    EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, "warning", output);
    ++lessons;
  }
  EXPECT_GE(lessons, 12);
}

}  // namespace
