// Runs the programs of examples/kernels, each of which checks its own answer.
#include <filesystem>
#include <string>

#include "os/process.hpp"
#include "runtime/kernel_devices.hpp"

namespace {

using Course = lockstep::testing::with_queue;
LOCKSTEP_ON_DEVICES(Course, "cpu", "cuda");

TEST_P(Course, EveryLessonFindsItsAnswerRight) {
  const std::string praise = " on " + std::string{device().name()} + ": every bit is right";
  int lessons = 0;
  for (const auto& program : std::filesystem::directory_iterator{LOCKSTEP_LESSONS}) {
    for (const char* warp : {"LOCKSTEP_CPU_WARP_SIZE=32", "LOCKSTEP_CPU_WARP_SIZE=64"}) {
      const auto [status, output] =
          lockstep::os::run_process({"env", "LOCKSTEP_DEVICE=" + device().id(), warp, program.path()});
      EXPECT_EQ(status, 0) << program.path() << ' ' << warp << '\n' << output;
      EXPECT_PRED_FORMAT2(::testing::IsSubstring, praise, output);
      EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, "warning", output);
    }
    ++lessons;
  }
  EXPECT_GE(lessons, 12);
}

using Sanitizer = lockstep::testing::with_queue;
LOCKSTEP_ON_DEVICES(Sanitizer, "cuda");

TEST_P(Sanitizer, FindsNothingInTheLessons) {
  if (!lockstep::os::find_program("compute-sanitizer")) GTEST_SKIP() << "compute-sanitizer is not in PATH";
  for (const auto& program : std::filesystem::directory_iterator{LOCKSTEP_LESSONS}) {
    for (const char* tool : {"memcheck", "racecheck", "synccheck", "initcheck"}) {
      const auto [status, output] = lockstep::os::run_process(
          {"env", "LOCKSTEP_DEVICE=cuda", "compute-sanitizer", "--error-exitcode=1", "--tool", tool, program.path()});
      EXPECT_EQ(status, 0) << tool << ' ' << program.path() << '\n' << output;
    }
  }
}

}  // namespace
