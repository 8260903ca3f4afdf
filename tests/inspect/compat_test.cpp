// `lockstep compat`, and the readers of binaries under it.
#include <lockstep/inspect/compat.hpp>

#include <algorithm>
#include <map>
#include <random>

#include "inspect/binaries.hpp"
#include "support/command.hpp"
#include "support/devices.hpp"

namespace lockstep::testing {
namespace {

using namespace inspect;
using enum outcome;

verdict judged(std::string bytes, int capability, int driver = 0) {
  return compatibility{code_file{std::move(bytes), "file"}}.on(capability, driver);
}

int error_of(const verdict& found) { return found.obstacles.empty() ? 0 : found.obstacles.front().error.code; }

std::string object_of(const std::string& fatbins) { return host_file(ET_REL, {{".nv_fatbin", fatbins}}); }
std::string library_of(const std::string& fatbins) { return host_file(ET_DYN, {{".nv_fatbin", fatbins}}); }

std::string repeated(const std::string& part, int times) {
  std::string all;
  while (times-- > 0) all += part;
  return all;
}

TEST(Verdicts, FollowTheRulesForTargetsAndDrivers) {
  const struct {
    std::string modules;
    int gpu, driver;
    outcome result;
    int error;
  } cases[] = {
      {machine_code(80), 80, 0, runs, 0},
      {machine_code(80), 89, 0, runs, 0},
      {machine_code(86), 80, 0, will_not_run, 209},
      {machine_code(80), 90, 0, will_not_run, 209},
      {machine_code(80), 87, 0, unknown, 0},  // a Jetson
      {machine_code(80) + ptx_module(80, 8, 4), 86, 0, runs, 0},
      {machine_code(80) + ptx_module(80, 8, 4), 90, 0, runs_after_jit, 0},
      {machine_code(80) + ptx_module(80, 8, 4), 75, 0, will_not_run, 209},
      {machine_code(80) + ptx_module(80, 8, 4), 80, 535, runs, 0},
      {machine_code(80) + ptx_module(80, 8, 4), 90, 535, will_not_run, 222},
      {machine_code(80) + ptx_module(80, 8, 4), 90, 550, runs_after_jit, 0},
      {ptx_module(80, 9, 0), 90, 535, will_not_run, 222},
      {ptx_module(80, 9, 0), 90, 580, runs_after_jit, 0},
      {ptx_module(80, 9, 3), 90, 595, will_not_run, 222},
      {ptx_module(80, 9, 5), 90, 620, runs_after_jit, 0},
      {machine_code(100), 107, 615, runs, 0},
      {machine_code(107), 103, 0, will_not_run, 209},
      {machine_code(100), 107, 610, will_not_run, 100},
      {ptx_module(80, 29, 0), 90, 580, unknown, 0},
      {ptx_module(90, 7, 0), 90, 0, will_not_run, 218},
      {machine_code(90, a_flag), 90, 0, runs, 0},
      {machine_code(90, a_flag) + ptx_module(90, 8, 4, a_flag), 100, 0, will_not_run, 209},
      {machine_code(100, a_flag), 103, 0, will_not_run, 209},
      {ptx_module(100, 8, 8, f_flag), 103, 0, runs_after_jit, 0},
      {ptx_module(100, 8, 8, f_flag), 120, 0, will_not_run, 209},
      {ptx_module(80, 7, 0), 90, 470, will_not_run, 100},
      {machine_code(70), 70, 590, will_not_run, 100},
      {ptx_module(80, 8, 4), 250, 0, unknown, 0},
  };
  for (int row = 0; const auto& each : cases) {
    SCOPED_TRACE(row++);
    const verdict found = judged(fatbin_of(each.modules), each.gpu, each.driver);
    EXPECT_EQ(to_string(found.result), to_string(each.result)) << found.reason;
    EXPECT_EQ(error_of(found), each.error);
  }
}

TEST(Verdicts, KnowThatTheRuntimeChecksTheDriverFirst) {
  const std::string object = object_of(fatbin_of(machine_code(80)));
  EXPECT_EQ(error_of(judged(object, 80, 470)), 35);
  EXPECT_EQ(error_of(judged(object, 90, 520)), 35);
  EXPECT_EQ(judged(object, 80).oldest_driver, 525);
}

TEST(Verdicts, AreOfEachFatbinThatHasKernels) {
  const std::string fits = fatbin_of(machine_code(90)), too_old = fatbin_of(machine_code(80));
  const verdict found = judged(archive_of({{"new.o/", object_of(fits)}, {"old.o/", object_of(too_old)}}), 90);
  EXPECT_EQ(found.result, will_not_run);
  EXPECT_EQ(found.unfit, std::vector<std::string>{"scale(float*) in old.o"});

  const std::string of_link_step = fatbin_of(entry(2, 80, 1, 7, 0, cubin(80, /*has_kernel=*/false)));
  EXPECT_EQ(judged(library_of(fits + of_link_step), 90).result, runs);
}

TEST(Verdicts, AllowALibraryToChooseItsKernels) {
  const std::string for_80 = fatbin_of(machine_code(80)), for_90 = fatbin_of(machine_code(90));
  const std::string common = fatbin_of(machine_code(80) + machine_code(90));
  const std::string chooser = library_of(common + repeated(for_80 + for_90, 5));
  EXPECT_EQ(judged(chooser, 90).result, runs);
  EXPECT_EQ(judged(chooser, 90).notes.size(), 1);
  EXPECT_EQ(judged(chooser, 100).result, will_not_run);
  EXPECT_EQ(judged(library_of(repeated(common, 10) + for_80), 90).result, unknown);

  const std::string in_data = host_file(ET_DYN, {{".rodata", "odd" + for_80 + "text" + for_90}});
  EXPECT_EQ(judged(in_data, 90).result, runs);
  EXPECT_EQ(judged(in_data, 100).result, will_not_run);
}

TEST(Verdicts, TakeDriversAsPeopleWriteThem) {
  for (const char* name : {"535", "535.104.05", "r535", "R535", "12.2", "CUDA 12.2"})
    EXPECT_EQ(parse_driver(name), 535);
  for (const char* name : {"", "53", "latest", "535x"}) EXPECT_ERROR(value_error, "is no driver", parse_driver(name));
}

TEST(Binaries, GiveBackTheirModules) {
  const std::string modules = machine_code(90, a_flag | lz4_flag) + ptx_module(80, 8, 4, lz4_flag);
  const code_file file{
      archive_of(
          {{"//", "a_name_too_long_for_the_header.o/\n"}, {"notes/", "odd"}, {"/0", object_of(fatbin_of(modules))}}),
      "a.a"};
  ASSERT_EQ(file.fatbins().size(), 1);
  const fatbin& found = file.fatbins()[0];
  EXPECT_EQ(found.member, "a_name_too_long_for_the_header.o");
  ASSERT_EQ(found.modules.size(), 2);
  EXPECT_EQ(to_string(found.modules[0].compiled_for), "sm_90a");
  EXPECT_EQ(file.contents(found.modules[0]), cubin(90));
  EXPECT_EQ(file.contents(found.modules[1]), ptx_text("8.4", "sm_80"));
}

TEST(Binaries, OfPtxMayBeSavedAnyWay) {
  const std::string plain = ptx_text("8.4", "sm_80");
  std::string crlf, wide = "\xFF\xFE";
  for (const char c : plain) crlf += c == '\n' ? "\r\n" : c == ' ' ? "\t" : std::string{c};
  for (const char c : crlf) wide += {c, '\0'};
  for (const std::string& text : {crlf, wide, "\xEF\xBB\xBF" + plain, plain + '\0', "/* .version 1.0 { */" + plain})
    EXPECT_EQ(judged(text, 90).reason, "PTX 8.4 for compute_80");
}

std::vector<std::string> samples() {
  const std::string modules = fatbin_of(machine_code(80, lz4_flag) + machine_code(90) + ptx_module(80, 8, 4));
  return {modules, cubin(80), object_of(modules), host_file(ET_DYN, {{".rodata", modules}}),
          archive_of({{"a.o/", object_of(modules)}})};
}

TEST(Binaries, ThatAreCutShortSayWhere) {
  for (const std::string& whole : samples()) {
    for (std::size_t size = 9; size < whole.size(); ++size)
      EXPECT_ERROR(value_error, "file: offset ", judged(whole.substr(0, size), 90));
  }
  const std::string text = ptx_text("8.4", "sm_80");
  EXPECT_ERROR(value_error, "file: line 7: the PTX stops", judged(text.substr(0, text.rfind('}')), 90));
}

TEST(Binaries, AreNotBelievedAboutSizes) {
  std::string bytes = fatbin_of(machine_code(80, lz4_flag));
  constexpr std::size_t plain_size_field = 16 + 56;
  EXPECT_ERROR(value_error, "offset 16: a module claims",
               judged(bytes.replace(plain_size_field, 8, bytes_of(1UL << 40)), 80));
  EXPECT_ERROR(value_error, "cannot be a module", judged(bytes.replace(plain_size_field, 8, bytes_of(1UL << 29)), 80));
}

// The `asan` preset gives this its teeth.
TEST(Binaries, ThatAreDamagedGetAVerdictOrAnError) {
  std::mt19937_64 random{1};
  int answered = 0, refused = 0;
  for (const std::string& whole : samples()) {
    for (int attempt = 0; attempt < 3000; ++attempt) {
      std::string bytes = whole;
      for (auto changes = 1 + random() % 3; changes > 0; --changes) {
        const std::uint64_t values[] = {0,       ~0UL, random() % 256, random() % whole.size(), 1UL << random() % 64,
                                        random()};
        const std::size_t width = 1 << random() % 4;
        bytes.replace(random() % (bytes.size() / width) * width, width, bytes_of(values[random() % 6]), 0, width);
      }
      try {
        static_cast<void>(judged(bytes, 90, 535));
        ++answered;
      } catch (const value_error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(answered, 1000);
  EXPECT_GT(refused, 1000);
}

class Compat : public with_command {
protected:
  Compat() { environment = {"LOCKSTEP_CUDA_DRIVER=no-driver.so"}; }

  /// What `lockstep compat` prints. It must exit so.
  std::string answer(int status, words arguments) const {
    arguments.insert(arguments.begin(), "compat");
    const auto result = command(arguments);
    EXPECT_EQ(result.status, status) << result.output;
    return result.output;
  }
};

TEST_F(Compat, AnswersWithItsExitStatus) {
  write("old.o", object_of(fatbin_of(machine_code(80))));
  write("new.ptx", ptx_text("9.0", "sm_80"));
  EXPECT_HAS(answer(0, {"old.o", "--gpu", "A100"}), "runs as it is");
  EXPECT_HAS(answer(0, {"new.ptx", "--gpu", "H100"}), "runs after the driver compiles its PTX");
  EXPECT_HAS(answer(3, {"old.o", "--gpu", "sm_250"}), "unknown");

  const std::string no_image = answer(1, {"old.o", "--gpu", "sm_80,sm_90"});
  EXPECT_HAS(no_image, "no kernel image is available for execution on the device");
  EXPECT_HAS(no_image, "-gencode arch=compute_90,code=sm_90");
  EXPECT_LACKS(no_image, "\x1B");
  const std::string too_new = answer(1, {"new.ptx", "--gpu", "sm_90", "--driver", "535"});
  EXPECT_HAS(too_new, "the provided PTX was compiled with an unsupported toolchain");
  EXPECT_HAS(too_new, "install driver 580 or later");
}

TEST_F(Compat, RefusesBadInput) {
  write("a.ptx", ptx_text("8.4", "sm_80"));
  EXPECT_HAS(answer(2, {"a.ptx", "--gpu", "Voodoo"}), "Voodoo");
  EXPECT_HAS(answer(2, {"a.ptx", "--driver", "new"}), "is no driver");
  EXPECT_HAS(answer(2, {"absent.so"}), "cannot read absent.so");
  EXPECT_HAS(answer(2, {"."}), "it is a folder");
  const std::map<std::string, const char*> files{{"", "the file is empty"},
                                                 {"PK\3\4", "offset 0: this is a zip file"},
                                                 {"\x89PNG\r\n\x1A\n\1", "offset 8: byte 0x01 is no text"},
                                                 {"a shopping list", "line 1: this is text"},
                                                 {host_file(ET_DYN, {}), "holds no CUDA code"}};
  for (const auto& [content, complaint] : files) {
    write("file", content);
    EXPECT_HAS(answer(2, {"file"}), complaint);
  }
}

TEST_F(Compat, PrintsATableAndMarksTheLocalGpu) {
  write("a.fatbin", fatbin_of(machine_code(90)));
  EXPECT_HAS(answer(0, {"a.fatbin"}), "This machine has no NVIDIA GPU");
  environment = {"LOCKSTEP_CUDA_DRIVER=" MOCK_DRIVER};
  const std::string table = answer(1, {"a.fatbin"});
  EXPECT_HAS(table, "* sm_86 ");
  EXPECT_HAS(table, "  sm_90   H100");
  EXPECT_HAS(table, "sm_86 (Mock 0) with driver 580: will not run");
}

TEST_F(Compat, KeepsNamesAsText) {
  write("a.a", archive_of({{"\x1B[2J\"\xFF.o/", object_of(fatbin_of(machine_code(80)))}}));
  EXPECT_LACKS(answer(1, {"a.a", "--gpu", "sm_90", "--list"}), "\x1B");
  const std::string json = answer(1, {"a.a", "--gpu", "sm_90", "--json"});
  for (const char* part : {R"("member": "\u001b[2J\"\ufffd.o")", R"("verdict": "will_not_run")", R"("code": 209)",
                           R"("target": "sm_80")", R"("toolkit": "12.4")"})
    EXPECT_HAS(json, part);
}

class CompatOfNvcc : public Compat {
protected:
  void SetUp() override {
    if (!os::find_program("nvcc") && !gpu_required()) GTEST_SKIP() << "no nvcc in PATH";
    write("a.cu", R"(extern "C" int printf(const char*, ...);
__global__ void scale(float* x) { if (x) *x *= 2; }
int main() {
  scale<<<1, 1>>>(nullptr);
  const cudaError_t launched = cudaGetLastError();
  printf("%d", launched != cudaSuccess ? launched : cudaDeviceSynchronize());
})");
  }

  void nvcc(words arguments) const {
    arguments.insert(arguments.begin(), "nvcc");
    const auto result = start(arguments);
    ASSERT_EQ(result.status, 0) << result.output;
  }

  [[nodiscard]] std::vector<std::string> listing(const std::string& name) const {
    const code_file file{path(name)};
    std::vector<std::string> all;
    for (const fatbin& one : file.fatbins()) {
      for (const code_module& code : one.modules) {
        all.push_back(fmt::format("{} {}", to_string(code.kind), to_string(code.compiled_for)));
        EXPECT_HAS(file.contents(code), "_Z5scalePf");
      }
    }
    std::ranges::sort(all);
    return all;
  }
};

TEST_F(CompatOfNvcc, JudgesWhatItBuilds) {
  nvcc({"a.cu", "-o", "program", "-gencode", "arch=compute_80,code=sm_80"});
  EXPECT_HAS(answer(0, {"program", "--gpu", "sm_86"}), "program: executable");
  EXPECT_HAS(answer(1, {"program", "--gpu", "sm_90"}), "only machine code for sm_80, and no PTX");

  nvcc({"a.cu", "-c", "-arch=sm_80", "-Xfatbin", "-compress-all"});
  EXPECT_EQ(listing("a.o"), (words{"PTX sm_80", "machine code sm_80"}));
  EXPECT_HAS(answer(0, {"a.o", "--gpu", "sm_90"}), "JIT");

  nvcc({"a.cu", "-fatbin", "-gencode", "arch=compute_90a,code=[sm_90a,compute_90a]"});
  EXPECT_EQ(listing("a.fatbin"), (words{"PTX sm_90a", "machine code sm_90a"}));
  EXPECT_HAS(answer(1, {"a.fatbin", "--gpu", "sm_100"}), "is for that GPU alone");

  nvcc({"a.cu", "-cubin", "-arch=sm_90a"});
  EXPECT_EQ(listing("a.cubin"), words{"machine code sm_90a"});
}

TEST_F(CompatOfNvcc, AgreesWithRealRunsOn_cuda) {
  device_properties gpu;
  try {
    gpu = device{"cuda"}.properties();
  } catch (const device_error& absent) {
    if (gpu_required()) FAIL() << absent.what();
    GTEST_SKIP() << absent.what();
  }
  const int own = parse_gpu(gpu.architecture), other = own / 10 == 8 ? 75 : 80;
  const auto gencode = [](const auto& from, std::string_view kind) {
    return fmt::format("arch=compute_{0},code={1}_{0}", from, kind);
  };
  int ran = 0, failed = 0;
  for (const std::string& code :
       {gencode(own, "sm"), gencode(std::max(own / 10 * 10, 75), "sm"), gencode(other, "sm"), gencode(75, "compute"),
        gencode(90, "compute"), gencode("90a", "sm"), gencode("90a", "compute")}) {
    SCOPED_TRACE(code);
    nvcc({"a.cu", "-o", "program", "-gencode", code});
    const verdict found = compatibility{code_file{path("program")}}.on(own, parse_driver(gpu.driver));
    if (found.result == unknown) continue;
    EXPECT_EQ(start({"./program"}).output, std::to_string(error_of(found))) << found.reason;
    ++(found.result == will_not_run ? failed : ran);
  }
  EXPECT_GT(ran, 0);
  EXPECT_GT(failed, 0);
}

}  // namespace
}  // namespace lockstep::testing
