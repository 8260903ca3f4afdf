// Whole programs: the examples, and those in programs/ through `lockstep run`.
#include "array/support.hpp"
#include "support/command.hpp"

#include <algorithm>

namespace {

using namespace ls::testing;

class Programs : public with_command, public ::testing::WithParamInterface<const char*> {
protected:
  void SetUp() override {
    if (std::string_view{GetParam()} != "cuda" || ls::has_accelerator()) return;
    if (gpu_required()) FAIL() << "there is no GPU";
    GTEST_SKIP() << "there is no GPU";
  }

  [[nodiscard]] std::string run(const std::string& name) const {
    return output_of({"run", "--device", GetParam(), LOCKSTEP_SOURCE_DIR "/tests/array/programs/" + name});
  }

  [[nodiscard]] std::string example(words line, const std::string& device = GetParam()) const {
    line[0] = LOCKSTEP_EXAMPLES "/" + line[0];
    line.insert(line.end(), {"--device", device});
    const auto result = start(line);
    EXPECT_EQ(result.status, 0) << result.output;
    return result.output;
  }
};
LOCKSTEP_ON_DEVICES(Programs, "cpu", "cuda");

TEST_P(Programs, AddScalar) { EXPECT_HAS(run("add_scalar.cpp"), "100\n101\n102\n103\n104\n105\n106\n107\n108\n109\n"); }
TEST_P(Programs, Mandelbrot) { EXPECT_EQ(run("mandelbrot.cpp"), "97387116\n439556\n"); }
TEST_P(Programs, Heat) { EXPECT_EQ(run("heat.cpp"), "68.8183212\n20.9384384\n"); }

TEST_P(Programs, BorisWithAnyNumberOfThreads) {
  for (const std::string threads : {"1", "2", "7"}) {
    environment = {"LOCKSTEP_THREADS=" + threads};
    EXPECT_EQ(run("boris.cpp"), "drift -101723.697\nenergy 2.5673681e-20\n");
  }
}

TEST_P(Programs, BorisExampleHasTheDigitsOfTheReference) {
  const auto physics = [&](const std::string& device) {
    const std::string text = example({"boris", "--particles", "20001"}, device);
    return text.substr(text.find("drift"), text.find("speed") - text.find("drift"));
  };
  const std::string found = physics(GetParam());
  EXPECT_EQ(found, physics("reference"));
  EXPECT_HAS(found, "(theory: -101687)");
  EXPECT_NEAR(std::stod(found.substr(5)), -101687, 4 * 1e-3 / 2e-8 / std::sqrt(20001));
}

TEST_P(Programs, MandelbrotExampleChangesWithOneFma) {
  const auto picture = [](const std::string& text) { return text.substr(0, std::size_t{73} * 28); };
  const std::string plain = example({"mandelbrot"}), fused = example({"mandelbrot", "--fma"});
  EXPECT_HAS(plain, "\n95368 steps in all, 432 pixels at the limit");
  EXPECT_HAS(fused, "\n95299 steps in all, 429 pixels at the limit");
  EXPECT_EQ(std::ranges::count(picture(plain), '@'), 432);  // a processor's name may have one too
  EXPECT_EQ(picture(plain), picture(example({"mandelbrot"}, "reference")));
  EXPECT_EQ(picture(fused), picture(example({"mandelbrot", "--fma"}, "reference")));
}

using Examples = with_command;

TEST_F(Examples, NameTheCauseOfBadInput) {
  const auto complaint = [&](const words& line) {
    const auto result = start(line);
    EXPECT_NE(result.status, 0);
    return result.output;
  };
  EXPECT_HAS(complaint({LOCKSTEP_EXAMPLES "/boris", "--device", "abacus"}), "abacus");
  EXPECT_HAS(complaint({LOCKSTEP_EXAMPLES "/boris", "--particles", "1000000000000"}), "out of memory");
  EXPECT_HAS(complaint({LOCKSTEP_EXAMPLES "/mandelbrot", "--width", "0"}), "--width");
}

}  // namespace
