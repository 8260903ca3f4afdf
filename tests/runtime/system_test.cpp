// What the library finds out about the system: its compilers, its libraries and its control groups.
#include <lockstep/error.hpp>

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/openblas.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "os/files.hpp"
#include "os/resources.hpp"
#include "support/devices.hpp"
#include "support/processes.hpp"

#include <dlfcn.h>

#include <fstream>

namespace ls = lockstep;
namespace fs = std::filesystem;

namespace {

class System : public ::testing::Test {
protected:
  void TearDown() override { ls::set_host_compiler(usual_compiler); }

  fs::path write(const fs::path& name, std::string_view text) const {
    fs::path file = scratch.path() / name;
    fs::create_directories(file.parent_path());
    std::ofstream{file} << text;
    return file;
  }

  void use_compiler(const std::string& name, const std::string& script) const {
    const fs::path file = write(name, script);
    fs::permissions(file, fs::perms::owner_all);
    ls::set_host_compiler(file.string());
  }

  static std::string build(std::string_view source, bool uses_vocabulary = false) {
    return ls::cpu::host_toolchain{}.build({.source = source, .uses_vocabulary = uses_vocabulary});
  }

  ls::os::scratch_folder scratch;
  std::string usual_compiler = ls::get_host_compiler();
};

TEST_F(System, TheNewestNvrtcThatWorksIsTaken) {
  EXPECT_IN_NEW_PROCESS("", {
    ls::set_nvrtc("");
    for (const auto& [variable, minor] : {std::pair{"CUDA_HOME", "97"}, {"CUDA_PATH", "99"}, {"CONDA_PREFIX", "98"}}) {
      const fs::path folder = write(fs::path{variable} / "lib/minor", minor).parent_path();
      fs::copy_file(MOCK_OPENBLAS, folder / "libnvrtc.so.12");
      setenv(variable, folder.parent_path().c_str(), 1);
    }
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "NVRTC 12.98", ls::cuda::nvrtc(75, 12090).identity({}));
    ls::set_nvrtc(scratch.path().string() + "/CUDA_PATH/lib/libnvrtc.so.12");
    EXPECT_ERROR(ls::missing_compiler, "libnvrtc-builtins.so.12.99 is missing", ls::cuda::nvrtc{75});
    fs::remove_all(scratch.path());
  });
}

// LOCKSTEP_NVRTC can name one from before 12.3, which has no __builtin_bit_cast.
TEST_F(System, NvrtcMakesTheSameConstantsInEveryRelease) {
  try {
    const char* const source = R"(
      namespace math = lockstep::detail::math;
      extern "C" __global__ void k(float* p, double* q) {
        p[0] = math::infinity<float>, p[2] = math::not_a_number<float>;
        q[0] = math::infinity<double>, q[2] = math::not_a_number<double>;
      })";
    const std::string ptx =
        ls::cuda::nvrtc{75}.compile({.source = source, .uses_vocabulary = true}, ls::cuda::nvrtc::output::ptx);
    for (const char* bits : {"2139095040", "2143289344", "9218868437227405312", "9221120237041090560"})
      EXPECT_PRED_FORMAT2(::testing::IsSubstring, bits, ptx);
  } catch (const ls::missing_compiler& absent) {
    GTEST_SKIP() << absent.what();
  }
}

TEST_F(System, AnOpenBlasTellsTheWidthOfItsIntegers) {
  EXPECT_IN_NEW_PROCESS("", {
    fs::remove_all(scratch.path());
    ASSERT_NE(dlopen(MOCK_OPENBLAS, RTLD_NOW), nullptr);
    EXPECT_EQ(ls::cpu::openblas::get().integer_bytes(), 8U);
  });
}

TEST_F(System, ABrokenCompilerIsAMissingOneAndIsNotStartedAgain) {
  const fs::path log = scratch.path() / "starts";
  use_compiler("old", "#!/bin/sh\necho >>" + log.string() + "\necho unknown option; exit 1\n");
  for (const char* source : {"int a;", "int b;", "int c;"})
    EXPECT_ERROR(ls::missing_compiler, "is too old or does not work (exit status 1)", build(source));
  EXPECT_EQ(fs::file_size(log), 2U);  // the first source, and a probe

  use_compiler("silent", "#!/bin/sh\n");
  EXPECT_ERROR(ls::missing_compiler, "does not work", build("int a;"));
  use_compiler("orphan", "#!/no/such/shell\n");
  EXPECT_ERROR(ls::missing_compiler, "does not work", build("int a;", true));
}

TEST_F(System, NeitherBadSourceNorASignalMakesACompilerBroken) {
  const auto is_compile_error = [](std::string_view source, bool uses_vocabulary) {
    try {
      static_cast<void>(build(source, uses_vocabulary));
    } catch (const ls::compile_error& failure) {
      return dynamic_cast<const ls::missing_compiler*>(&failure) == nullptr;
    }
    return false;
  };
  EXPECT_TRUE(is_compile_error("not C++", false));
  EXPECT_TRUE(is_compile_error("not C++", true));
  use_compiler("killed", "#!/bin/sh\nkill -KILL $$\n");
  EXPECT_TRUE(is_compile_error("int a;", false));
}

TEST_F(System, ACpuQuotaIsFoundUnderEachSpelling) {
  const auto cores = [&](const char* root) {
    std::vector<int> found;
    for (const ls::os::cpu_quota& each : ls::os::cpu_quotas(scratch.path() / root)) found.push_back(each.cores);
    return found;
  };
  for (const auto& [names, mount] : {std::pair{"cpuacct,cpu", "cpu"}, {"cpu,cpuacct", "cpu,cpuacct"}, {"cpu", "cpu"}}) {
    const fs::path root = names, group = root / "sys/fs/cgroup" / mount / "job";
    write(root / "proc/self/cgroup", "5:cpuset:/other\n4:" + root.string() + ":/job\n0::/\n");
    write(group / "cpu.cfs_quota_us", "250000\n");
    write(group / "cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(cores(names), std::vector{3}) << names;
  }
  write("v2/proc/self/cgroup", "0::/pod/job\n");
  write("v2/sys/fs/cgroup/cpu.max", "max 100000\n");
  write("v2/sys/fs/cgroup/pod/cpu.max", "800000 100000\n");
  write("v2/sys/fs/cgroup/pod/job/cpu.max", "200000 100000\n");
  EXPECT_EQ(cores("v2"), (std::vector{8, 2}));
}

}  // namespace
