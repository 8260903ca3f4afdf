#include <fmt/core.h>

#include <algorithm>

#include "support/command.hpp"

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;

struct mistake {
  std::string kernel;
  std::string kind;
  std::vector<std::string> details;
};

const std::string out_of_bounds = "out-of-bounds access", shared_race = "data race on shared memory",
                  global_race = "data race on global memory", block_race = "data race on global memory between blocks",
                  lone_barrier = "barrier that only some threads reach",
                  lone_warp_operation = "warp operation that only some threads reach";

const std::vector<mistake> mistakes{
    {"no_divisor", "integer division by zero", {"thread 6 of block 1 divides"}},
    {"past_span", out_of_bounds, {"thread 36 of block 1 uses index 100 of 100 elements"}},
    {"past_pointer", out_of_bounds, {"thread 63 of block 1 writes 4 bytes", "byte 512 of a buffer of 512 bytes"}},
    {"before_pointer", out_of_bounds, {"thread 0 of block 0 writes", "byte -4 of a buffer"}},
    {"wild_pointer", out_of_bounds, {"thread 0 of block 0 writes", "address 0x0 is in no buffer"}},
    {"past_row", out_of_bounds, {"thread 0 of block 1 uses index 64 of 64 elements"}},
    {"past_shared", out_of_bounds, {"thread 63 of block 0 uses index 64 of an array", "[64]"}},
    {"past_launch_shared", out_of_bounds, {"thread 63 of block 0", "byte 256 of the launch's 256 bytes"}},
    {"past_local", out_of_bounds, {"thread 0 of block 0 uses index -1"}},
    {"shared_read_race", shared_race, {"thread 1 of block 0 reads", "thread 0 of block 0 writes", "variable 'tile'"}},
    {"shared_overwrite_race", shared_race, {"thread 63 of block 0 writes", "thread 0 of block 0 reads", "byte 252"}},
    {"warp_race", shared_race, {"thread 0 of block 0 reads", "thread 1 of block 0 writes"}},
    {"two_warps_race", shared_race, {"thread 32 of block 0 reads", "thread 0 of block 0 writes"}},
    {"counter_race", global_race, {"thread 1 of block 0 reads", "thread 0 of block 0 writes", "called from"}},
    {"block_race", block_race, {"thread 0 of block 1 reads", "thread 0 of block 0 writes"}},
    {"half_atomic_race", block_race, {"thread 63 of block 1 reads", "thread 0 of block 0 atomically changes"}},
    {"byte_race", global_race, {"thread 1 of block 0 writes 1 byte", "byte 1 of a buffer"}},
    {"copy_race", global_race, {"thread 1 of block 0 writes 8 bytes", "thread 0 of block 0 writes"}},
    {"handover_race", block_race, {"thread 2 of block 1 reads", "thread 1 of block 0 writes"}},
    {"unwritten_shared", "read of unwritten shared memory", {"thread 5 of block 1 reads", "byte 20 of the shared"}},
    {"unwritten_counter", "read of unwritten shared memory", {"thread 0 of block 0 atomically changes", "'total'"}},
    {"unwritten_buffer", "read of unwritten global memory", {"thread 6 of block 1 reads", "byte 280 of a buffer"}},
    {"early_return",
     lone_barrier,
     {"threads 0 to 35 of block 1: at the barrier", "threads 36 to 63 of block 1: returned"}},
    {"two_barriers", lone_barrier, {"threads 0 to 31 of block 0: at the", "threads 32 to 63 of block 0: at the"}},
    {"uneven_loop", lone_barrier, {"threads 0 to 35 of block 0: at the barrier"}},
    {"half_shuffle",
     lone_warp_operation,
     {"threads 0 to 15 of block 0: at the warp", "16 to 31 of block 0: at the barrier"}},
    {"odd_vote", lone_warp_operation, {"threads 1, 3, 5, 7, ... (16 in all) of block 0"}},
};

constexpr int failure_status = 66;

class Checker : public with_command {
protected:
  /// "mistakes.cpp:N" for the line that ends in this comment; empty if there is none.
  [[nodiscard]] std::string place_of(const std::string& mark) const {
    const std::string source = read("mistakes.cpp");
    const std::size_t at = source.find("  // " + mark + "\n");
    if (at == std::string::npos) return "";
    return fmt::format("mistakes.cpp:{}", std::ranges::count(source.substr(0, at), '\n') + 1);
  }

  [[nodiscard]] os::process_result check(words arguments) const {
    arguments.insert(arguments.begin(), {"run", "--check", "mistakes.cpp"});
    return command(arguments);
  }

  void expect_caught_and_mended(const mistake& one) const {
    SCOPED_TRACE(one.kernel);
    const auto broken = check({one.kernel});
    EXPECT_EQ(broken.status, failure_status);
    EXPECT_HAS(broken.output, fmt::format("{}: error: {} in kernel {}\n", place_of(one.kernel), one.kind, one.kernel));
    EXPECT_HAS(broken.output, place_of(one.kernel + ":other"));
    for (const std::string& detail : one.details) EXPECT_HAS(broken.output, detail);
    EXPECT_EQ(output_of({"run", "--check", "mistakes.cpp", one.kernel, "mended"}), "done");
  }
};

// One test, so that the program is compiled once.
TEST_F(Checker, CatchesEachMistakeAndPassesItsMendedTwin) {
  fs::copy(LOCKSTEP_SOURCE_DIR "/tests/check/mistakes.cpp", path("mistakes.cpp"));
  ASSERT_HAS(check({"none"}).output, "the program launched no kernel");
  for (const mistake& one : mistakes) expect_caught_and_mended(one);

  // After a race the program goes on, and each pair of lines is reported once.
  const std::string race = check({"counter_race"}).output;
  EXPECT_HAS(race, "allocated at " + place_of("allocation"));
  EXPECT_HAS(race, "donelockstep: the checker found 1 mistake\n");

  EXPECT_HAS(check({"from_text"}).output, "source:5: error: data race on shared memory in kernel spread");
  EXPECT_EQ(check({"from_text", "mended"}).output, "done");

  const auto fine = check({"fine"});
  EXPECT_EQ(fine.status, 0) << fine.output;
  EXPECT_HAS(fine.output, "20000 143 0 288 done");

  // In a warp of 64, the threads of these blocks are one warp.
  environment = {"LOCKSTEP_CPU_WARP_SIZE=64"};
  EXPECT_EQ(check({"two_warps_race"}).output, "done");
  EXPECT_HAS(check({"odd_vote"}).output, "(32 in all) of block 0");
  expect_caught_and_mended({"half_shuffle", lone_warp_operation, {"16 to 63 of block 0: at the barrier"}});
  expect_caught_and_mended({"warp_race", shared_race, {}});
}

TEST_F(Checker, FindsNothingInTheExamples) {
  int checked = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator{LOCKSTEP_SOURCE_DIR "/examples/kernels"}) {
    const fs::path& example = entry.path();
    if (example.extension() != ".cpp") continue;
    EXPECT_LACKS(output_of({"run", "--check", example}), "lockstep: warning: the program launched no kernel")
        << example;
    environment = {"LOCKSTEP_CPU_WARP_SIZE=64"};
    output_of({"run", "--check", example});
    environment = {};
    ++checked;
  }
  EXPECT_GE(checked, 12);
}

TEST_F(Checker, RunsOnTheCpuAlone) {
  write("a.cpp", "int main() { return 3; }");
  EXPECT_HAS(complaint_of({"run", "--check", "--device", "cuda", "a.cpp"}), "--check runs on the CPU");
  write("a.cu", "__global__ void plain() {}");
  EXPECT_HAS(complaint_of({"run", "--check", "a.cu"}), "plain CUDA needs a GPU");
  environment = {"LOCKSTEP_DEVICE=cuda"};
  EXPECT_EQ(command({"run", "--check", "a.cpp"}).status, 3);
}

}  // namespace
}  // namespace lockstep::testing
