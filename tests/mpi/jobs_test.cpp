// Jobs, started as a user would. launch.env lets Open MPI run them in any container, by shared memory alone.
#include <lockstep/settings.hpp>

#include <sstream>

#include "os/files.hpp"
#include "support/command.hpp"
#include "support/devices.hpp"

namespace {

namespace ls = lockstep;
using namespace ls::testing;

class Jobs : public with_command {
protected:
  void SetUp() override {
    if (std::string_view{MPIEXEC}.empty()) GTEST_SKIP() << "Lockstep was built without MPI, or without its examples";
    environment = split(ls::os::read_file(LOCKSTEP_SOURCE_DIR "/tests/mpi/launch.env").value());
    environment.push_back("LOCKSTEP_CACHE_DIR=" + ls::get_cache_dir());
  }

  static words split(const std::string& text) {
    std::istringstream in{text};
    return {std::istream_iterator<std::string>{in}, {}};
  }

  static words program(const std::string& line) {
    words all = split(line);
    all[0] = PROGRAMS "/" + all[0];
    return all;
  }

  /// A process on each of the devices.
  [[nodiscard]] ls::os::process_result job(const std::string& devices, const words& command) const {
    words line{MPIEXEC};
    for (const std::string& device : split(devices)) {
      if (line.size() > 1) line.emplace_back(":");
      line.insert(line.end(), {"-n", "1", "env", "LOCKSTEP_DEVICE=" + device});
      line.insert(line.end(), command.begin(), command.end());
    }
    return start(line);
  }

  /// The lines that do not depend on the time or the device.
  static std::string findings(const ls::os::process_result& result) {
    EXPECT_EQ(result.status, 0) << result.output;
    EXPECT_HAS(result.output, "\nchecksum ");
    std::istringstream in{result.output};
    std::string kept;
    for (std::string line; std::getline(in, line);)
      for (const char* const label : {"drift ", "energy ", "decay ", "checksum "})
        if (line.starts_with(label)) kept += line + '\n';
    return kept;
  }

  [[nodiscard]] std::string alone(const std::string& name, const std::string& options) const {
    return findings(start(program(name + " --device reference " + options)));
  }

  [[nodiscard]] std::string together(const std::string& devices, const std::string& name,
                                     const std::string& options) const {
    return findings(job(devices, program(name + "_mpi " + options)));
  }

  void expect_same_examples(std::initializer_list<const char*> jobs) const {
    // No number of processes divides these sizes but the 2 of the beams.
    for (const auto& [name, options] : {std::pair{"boris", "-n 1001 -s 60"},
                                        {"heat", "-n 47 -s 60"},
                                        {"pic", "-g 11 -n 1 -s 12 --thermal 0.1 --math strict"}}) {
      const std::string expected = alone(name, options);
      for (const char* const devices : jobs) EXPECT_EQ(together(devices, name, options), expected) << devices;
    }
  }

  void expect_members_pass(const std::string& devices) const {
    const auto result = job(devices, program("mpi_member --gtest_brief=1"));
    EXPECT_EQ(result.status, 0) << result.output;
    EXPECT_HAS(result.output, "[  PASSED  ]");
  }
};

TEST_F(Jobs, GiveTheBitsOfOneProcess) { expect_members_pass("reference cpu reference reference reference"); }

TEST_F(Jobs, OfTheExamplesPrintTheChecksumOfOneProcess) {
  expect_same_examples({"cpu cpu", "cpu reference cpu", "reference cpu cpu reference cpu"});
}

TEST_F(Jobs, MixCpuAnd_cuda) {
  if (!ls::has_accelerator() && !gpu_required()) GTEST_SKIP() << "there is no GPU";
  expect_same_examples({"cuda cuda", "cuda cpu cuda", "cpu cuda cpu cpu cuda"});
  expect_members_pass("cuda cpu cuda cuda cpu");
}

TEST_F(Jobs, ResumeWithAnotherNumberOfProcessesOrWithoutMpi) {
  const std::string options = "-n 47 --checkpoint run.npz -s ";
  static_cast<void>(together("cpu cpu cpu", "heat", "--halo 3 " + options + "10"));
  static_cast<void>(alone("heat", options + "17"));
  EXPECT_EQ(together("cpu cpu", "heat", "--halo 5 --png many.png " + options + "31"),
            alone("heat", "-n 47 -s 31 --png one.png"));
  EXPECT_EQ(read("many.png"), read("one.png"));
  EXPECT_HAS(start(program("heat " + options + "30")).output, "the run is at step 31");
}

TEST_F(Jobs, EndWhenOneProcessDoes) {
  const auto thrown = job("cpu cpu cpu", program("mpi_member --act throw"));
  EXPECT_EQ(thrown.status, 1);
  EXPECT_HAS(thrown.output, "lockstep: process 1 of 3: the plasma has escaped");
  const auto left = job("cpu cpu cpu", program("mpi_member --act leave"));
  EXPECT_EQ(left.status, 1);
  EXPECT_HAS(left.output, "barrier: process 1 has ended without this call");
  EXPECT_EQ(job("cpu cpu cpu", program("mpi_member --act fail")).status, 3);
  const auto regrouped = job("cpu cpu cpu", program("mpi_member --act regroup"));
  EXPECT_EQ(regrouped.status, 1);
  EXPECT_HAS(regrouped.output, "process 1 of 3: ls::mpi::communicator: this process has ended without this call");
}

TEST_F(Jobs, EndWellIfTheOthersCatchThatOneHasEnded) {
  const auto result = job("cpu cpu cpu", program("mpi_member --act outlast"));
  EXPECT_EQ(result.status, 0) << result.output;
}

TEST_F(Jobs, TakeGpusByRankOnAMockDriver) {
  environment.emplace_back("LOCKSTEP_CUDA_DRIVER=" MOCK_DRIVER);
  const std::string output = job("cuda cuda cuda cuda:0", program("mpi_member --act name_device")).output;
  for (const char* const line : {"0 on cuda:0", "1 on cuda:1", "2 on cuda:0", "3 on cuda:0"}) EXPECT_HAS(output, line);
}

TEST_F(Jobs, StartFromASourceFile) {
  EXPECT_HAS(job("cpu cpu", {LOCKSTEP_COMMAND, "run", LOCKSTEP_SOURCE_DIR "/tests/package/consumer/ranks.cpp"}).output,
             "one of 2\n");
}

}  // namespace
