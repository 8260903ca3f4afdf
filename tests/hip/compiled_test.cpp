// Code for AMD's GPUs compiles, and rounds as it is written.
#include <lockstep/compile.hpp>

#include "backends/hip/hiprtc.hpp"
#include "hip/programs.hpp"
#include "runtime/kernel.hpp"
#include "support/command.hpp"

#include <fmt/core.h>

#include <map>
#include <sstream>

namespace lockstep::testing {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

bool multiplies_and_adds_reals(std::string_view instruction) {
  const auto has = [&](std::string_view part) { return instruction.find(part) != std::string_view::npos; };
  return (has("_fma") || has("_mad") || has("_mac") || has("_dot")) && (has("_f32") || has("_f64") || has("_mix"));
}

/// A gfx1100 would pair instructions, which then have one place in the source.
constexpr const char* unpaired = "-mllvm=-amdgpu-enable-vopd=0";

class ForAmd : public with_command {
protected:
  void SetUp() override {
    if (!fs::exists(HIP_CLANG)) GTEST_SKIP() << "no Clang for AMD's GPUs was found";
    environment = {"LOCKSTEP_HIPCXX=" HIP_CLANG};
  }

  /// The multiply-adds in a listing that stand for a +, - or * of the source, or have no place in it. Those of a
  /// division, a root, a conversion or `fma` have the place of that operator or name.
  [[nodiscard]] words fused_in(const std::string& listing) const {
    words found;
    std::map<int, words> files;
    std::string source;  // from the place of the next instruction on
    for (const std::string& line : lines_of(listing)) {
      std::istringstream fields{line};
      std::string first, folder, name;
      int file = 0;
      std::size_t row = 0, column = 0;
      fields >> first;
      if (first == ".file" && fields >> file >> std::quoted(folder)) {
        fields >> std::ws;
        if (fields.peek() == '"') fields >> std::quoted(name);
        files[file] = lines_of(read(name.empty() ? folder : (fs::path{folder} / name).string()));
      } else if (first == ".loc" && fields >> file >> row >> column) {
        source = row == 0 || column == 0 ? "" : files.at(file).at(row - 1).substr(column - 1);
      } else if (multiplies_and_adds_reals(first) && (source.empty() || source.find_first_of("+-*") == 0)) {
        found.push_back(line + " for " + source);
      }
    }
    return found;
  }

  void expect_exact(const std::string& listing) const {
    EXPECT_EQ(fused_in(listing), words{});
    EXPECT_NE(listing.find(".amdhsa_float_denorm_mode_32 3"), listing.npos);  // subnormals are kept
    EXPECT_EQ(listing.find(".amdhsa_float_denorm_mode_32 0"), listing.npos);
  }

  /// What Clang makes of that which hiprtc was given.
  [[nodiscard]] std::string listing_of(const hiprtc_job& job) const {
    std::string source;
    for (const std::string& line : lines_of(job.source)) source += (line.starts_with("#line") ? "" : line) + '\n';
    write("kernel.hip", source);
    words line{HIP_CLANG,
               "-nogpuinc",
               "-nogpulib",
               "--cuda-device-only",
               "-D__HIPCC_RTC__",
               "-gline-tables-only",
               unpaired,
               "-S",
               "kernel.hip",
               "-o",
               "-"};
    line.insert(line.end(), job.options.begin(), job.options.end());
    const auto [status, listing] = start(line);
    EXPECT_EQ(status, 0) << listing;
    return listing;
  }
};

/// The mock's GPUs that run nothing.
constexpr const char *gfx90a = "hip:2", *gfx1100 = "hip:3";

/// What hiprtc gets from a program. It is kept, since a second run would compile nothing.
const std::vector<hiprtc_job>& jobs_of(const char* gpu, const array_program& program) {
  static std::map<std::tuple<std::string, std::string, math_mode>, std::vector<hiprtc_job>> known;
  const auto [at, is_new] = known.try_emplace({gpu, program.name, get_math_mode()});
  if (!is_new) return at->second;
  const mock_hip& mock = use_mock_hip();
  const on_device there{device{gpu}};
  const std::vector<array> results = program.run();
  synchronize();
  return at->second = mock.compiled;
}

using ArraysForAmd = ForAmd;

TEST_F(ArraysForAmd, CompileAndFuseNothing) {
  for (const char* gpu : {gfx90a, gfx1100}) {
    for (const array_program& each : array_programs()) {
      SCOPED_TRACE(fmt::format("{} on {}", each.name, gpu));
      const std::vector<hiprtc_job>& jobs = jobs_of(gpu, each);
      EXPECT_FALSE(jobs.empty());
      for (const hiprtc_job& job : jobs) expect_exact(listing_of(job));
    }
  }
}

TEST_F(ArraysForAmd, FuseInFastModeWhichShowsThatTheCheckWorks) {
  const in_mode fast{math_mode::fast};
  for (const char* gpu : {gfx90a, gfx1100}) {
    for (const array_program& each : {array_programs()[0], array_programs()[1], array_programs()[3]}) {
      std::size_t fused = 0;
      for (const hiprtc_job& job : jobs_of(gpu, each)) fused += fused_in(listing_of(job)).size();
      EXPECT_GT(fused, 0) << each.name << " on " << gpu;
    }
  }
}

class KernelsForAmd : public ForAmd {
protected:
  void SetUp() override {
    if (!fs::exists(HIP_LIBRARY)) GTEST_SKIP() << "libamdhip64 was not found";
    ForAmd::SetUp();
  }

  /// The lessons as one program, whose headers are then read once.
  void write_course() const {
    std::string all = "#include <bit>\n#include <numeric>\n#include \"course.hpp\"\n", calls = "0";
    for (const fs::directory_entry& lesson : fs::directory_iterator{lessons}) {
      if (lesson.path().extension() != ".cpp") continue;
      const std::string name = "lesson" + lesson.path().stem().string();
      all += fmt::format("namespace {} {{\n#include \"{}\"\n}}\n", name, lesson.path().string());
      calls += fmt::format(" + {}::main()", name);
    }
    write("course.cpp", fmt::format("{}int main() {{ return {}; }}\n", all, calls));
  }

  const std::string lessons = LOCKSTEP_SOURCE_DIR "/examples/kernels";
};

TEST_F(KernelsForAmd, OfTheCourseLinkAndStillRunOnTheCpu) {
  write_course();
  EXPECT_EQ(output_of({"build", "course.cpp", "-I", lessons, "--target", "gfx90a,gfx1100"}), "");
  for (const char* target : {"amdgcn-amd-amdhsa--gfx90a", "amdgcn-amd-amdhsa--gfx1100"})
    EXPECT_NE(read("course").find(target), std::string::npos) << target;
  environment = {"LOCKSTEP_DEVICE=cpu"};
  const auto [status, output] = start({"./course"});
  EXPECT_EQ(status, 0) << output;
  EXPECT_HAS(output, "inline PTX on");
}

TEST_F(KernelsForAmd, OfTheCourseFuseOnlyInFastMode) {
  write_course();
  output_of({"build", "course.cpp", "-I", lessons, "--target", "gfx90a,gfx1100", "--emit", "asm",
             std::string{"--cxx-flag="} + unpaired});
  expect_exact(read("course.gfx90a.amdgcn"));
  expect_exact(read("course.gfx1100.amdgcn"));
  // The runtime can set only a variable that the code exports.
  EXPECT_NE(read("course.gfx90a.amdgcn").find(".globl\t_ZL16lockstep_mailbox"), std::string::npos);
  output_of({"build", lessons + "/04_mandelbrot.cpp", "--target", "gfx90a", "--emit", "asm", "--math", "fast"});
  EXPECT_NE(fused_in(read("04_mandelbrot.amdgcn")), words{});
}

TEST_F(KernelsForAmd, NameWhatIsWrong) {
  write("a.cpp", R"(#include <lockstep/kernel.hpp>
    int on_host();
    LS_FN void kernel(lockstep::span<int> x) { x[0] = on_host(); }
    void go(lockstep::queue& queue, lockstep::buffer<int>& x) { queue.launch<kernel>({.threads = 1}, x); })");
  write("a.cu", "");
  EXPECT_HAS(output_of({"targets"}), "gfx90a       CDNA 2");
  EXPECT_HAS(complaint_of({"build", "a.cpp", "--target", "gfx90a"}),
             "mark each function that a kernel calls with LS_FN");
  EXPECT_HAS(complaint_of({"build", "a.cpp", "--target", "gfx90a,sm_90"}), "a build is for one vendor's");
  EXPECT_HAS(complaint_of({"build", "a.cpp", "--target", "gfx90a", "--emit", "ptx"}), "use --emit asm");
  EXPECT_HAS(complaint_of({"build", "a.cu", "--target", "gfx90a"}), "a.cu is CUDA");
  EXPECT_HAS(complaint_of({"ptx", "explain", "a.cpp", "--target", "gfx90a"}), "reads NVIDIA's code");
  environment = {"LOCKSTEP_HIPCXX=c++"};
  EXPECT_HAS(complaint_of({"build", "a.cpp", "--target", "gfx90a"}), "LOCKSTEP_HIPCXX names 'c++'");
}

TEST(RealHip, HasEveryCallAndCompilesForAGpuThatIsNotHere) {
  if (!fs::exists(HIP_LIBRARY)) GTEST_SKIP() << "libamdhip64 was not found";
  std::vector<std::string> sources;
  for (const array_program& each : array_programs()) {
    const std::vector<hiprtc_job>& jobs = jobs_of(gfx90a, each);
    // LOCKSTEP_TEST_PROGRAMS=100 takes them all.
    for (std::size_t k = 0; k < std::min<std::size_t>(jobs.size(), from_environment("LOCKSTEP_TEST_PROGRAMS", 1)); ++k)
      sources.push_back(jobs[jobs.size() - 1 - k].source.substr(hip::preamble.size()));
  }

  set_hiprtc("");
  const hip::hiprtc compiler{"gfx90a", fs::canonical(HIP_LIBRARY)};
  for (const std::string& source : sources) EXPECT_TRUE(compiler.compile({.source = source}).starts_with("\177ELF"));
  const std::string kernel = runtime::kernel_source(vocabulary_kernel, "collect", 1, 0);
  EXPECT_NE(compiler.compile({.source = kernel, .uses_vocabulary = true}).find(runtime::mailbox_symbol),
            std::string::npos);

  const auto [status, listed] =
      os::run_process({"env", "LOCKSTEP_HIP_RUNTIME=" HIP_LIBRARY, LOCKSTEP_COMMAND, "devices"});
  EXPECT_TRUE(listed.find("AMD's runtime sees no GPU") != listed.npos || listed.find("hip:0") != listed.npos) << listed;
}

}  // namespace
}  // namespace lockstep::testing
