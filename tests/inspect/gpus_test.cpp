#include <lockstep/inspect/gpus.hpp>

#include <gtest/gtest.h>

namespace lockstep::inspect {
namespace {

TEST(Gpus, AreFoundByTheNamesThatDriversGive) {
  EXPECT_EQ(find_gpu("NVIDIA A100-SXM4-80GB")->name, "A100");
  EXPECT_EQ(find_gpu("NVIDIA GH200 480GB")->name, "GH200");
  EXPECT_EQ(find_gpu("l40s")->name, "L40S");
  EXPECT_EQ(find_gpu("rtx2080ti")->name, "RTX 2080 Ti");
  EXPECT_EQ(find_gpu("A1000"), nullptr);
  ASSERT_FALSE(gpu_models().empty());
  for (const gpu_model& each : gpu_models()) EXPECT_EQ(find_gpu(each.name), &each) << each.name;
}

}  // namespace
}  // namespace lockstep::inspect
