#include "backends/cpu/compiler.hpp"

#include <lockstep/error.hpp>

#include "backends/cpu/processor.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/shared_library.hpp"
#include "runtime/observer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

namespace lockstep::cpu {
namespace {

using command = std::vector<std::string>;

command command_for(const runtime::compile_request& request) {
  command words = compiler_command();
  if (words.empty()) {
    throw missing_compiler(
        fmt::format("cpu: the C++ compiler \"{}\" was not found; install one (on Debian or Ubuntu: apt install g++), "
                    "or set LOCKSTEP_CXX to its path",
                    get_host_compiler()));
  }
  std::ranges::copy(portable_flags(request), std::back_inserter(words));
#if defined(__x86_64__)
  words.insert(words.end(), {"-march=native", "-mprefer-vector-width=512"});
#else
  words.emplace_back("-mcpu=native");
#endif
  return words;
}

/// The vectoriser of these releases of GCC fuses multiplies and adds even when contraction is off.
constexpr std::array fusing_releases{LOCKSTEP_FUSING_GCC_VERSIONS};

bool vectoriser_fuses() {
  command question = compiler_command();
  question.insert(question.end(), {"-dumpfullversion", "-dumpversion"});  // for GCC, and for Clang
  const std::string version = os::run_process(question).output;
  const auto is_it = [&](const std::string& release) { return version.starts_with(release + '.'); };
  return std::ranges::any_of(fusing_releases, is_it);
}

/// The extensions that generated array code relies on.
constexpr std::string_view array_probe = R"(
typedef float floats __attribute__((vector_size(16)));
typedef int integers __attribute__((vector_size(16)));
extern "C" void probe(floats* a, integers* b) { if constexpr (true) *b = *b ? __builtin_convertvector(*a, integers) : *b; }
)";

struct attempt {
  os::process_result process;
  std::string binary;  ///< empty if it failed

  [[nodiscard]] bool was_killed() const { return process.status > os::signal_status; }
};

attempt run_compiler(const runtime::compile_request& request) {
  command words = command_for(request);
  const os::scratch_folder scratch;
  const std::filesystem::path header = scratch.path() / "lockstep.hpp", output = scratch.path() / "kernel.so";
  attempt made;
  try {
    if (request.uses_vocabulary) {
      std::ofstream{header} << runtime::kernel_vocabulary();
      words.insert(words.end(), {"-include", header});
      if (request.mode != math_mode::fast && vectoriser_fuses()) words.emplace_back("-fno-tree-vectorize");
    }
    words.insert(words.end(), {"-x", "c++", "-", "-o", output});
    made.process = os::run_process(words, request.source);
  } catch (const error& cannot_start) {
    made.process = {.status = 127, .output = cannot_start.what()};
  }
  made.binary = os::read_file(output).value_or("");
  if (made.process.status != 0 || !made.binary.starts_with("\177ELF")) made.binary.clear();
  return made;
}

/// Why compilers are of no use, by their identity, so that none is started again for each kernel.
class broken_compilers {
public:
  void refuse_if_known(const std::string& identity) {
    const std::scoped_lock lock{mutex_};
    if (const auto known = reasons_.find(identity); known != reasons_.end()) throw missing_compiler(known->second);
  }

  /// After a failure, finds out whether the compiler is to blame, by a source that is certainly right.
  void examine(const std::string& identity, runtime::compile_request request) {
    request.source = request.uses_vocabulary ? "" : array_probe;
    const attempt probe = run_compiler(request);
    if (!probe.binary.empty() || probe.was_killed()) return;
    const std::scoped_lock lock{mutex_};
    reasons_.try_emplace(
        identity, fmt::format("cpu: the C++ compiler \"{}\" is too old or does not work (exit status {}); install "
                              "GCC 12 or later (on Debian or Ubuntu: apt install g++), or set LOCKSTEP_CXX to the "
                              "path of another\n{}",
                              get_host_compiler(), probe.process.status, probe.process.output.substr(0, 1000)));
  }

private:
  os::process_mutex mutex_;
  std::map<std::string, std::string> reasons_;
};

class shared_object final : public runtime::module {
public:
  /// The checker reads source lines from the file, so it stays open if there is one.
  explicit shared_object(os::descriptor file)
      : library_(file), file_(runtime::current_observer() != nullptr ? std::move(file) : os::descriptor{}) {}

  [[nodiscard]] void* function(const char* name) const override {
    void* const address = library_.find(name);
    if (address == nullptr)
      throw compile_error(fmt::format("cpu: the source defines no extern \"C\" function {}", name));
    return address;
  }

private:
  os::shared_library library_;
  os::descriptor file_;
};

}  // namespace

std::vector<std::string> compiler_command() {
  const std::string chosen = get_host_compiler();
  if (os::find_program(chosen)) return {chosen};
  std::istringstream text{chosen};
  command words{std::istream_iterator<std::string>{text}, {}};
  if (!words.empty() && !os::find_program(words.front())) words.clear();
  return words;
}

std::vector<std::string> portable_flags(const runtime::compile_request& request) {
  command words{
      request.uses_vocabulary ? "-O3" : "-O2", "-fno-math-errno", "-fPIC", "-shared", "-nostdlib", "-pipe", "-w"};
  const bool fast = request.mode == math_mode::fast;
  words.emplace_back(fast ? "-ffp-contract=fast" : "-ffp-contract=off");
  if (request.uses_vocabulary) {
    words.insert(words.end(), {"-std=c++20", "-fno-exceptions", "-fno-threadsafe-statics", "-DLOCKSTEP_FROM_TEXT"});
    // Otherwise GCC makes one test of `y < rows && x < columns`, and cannot split the loop over threads on it.
    words.emplace_back("--param=logical-op-non-short-circuit=0");
    words.emplace_back("-falign-loops=32");  // a short loop that crosses a cache line takes a fifth longer
    if (fast) words.emplace_back("-DLOCKSTEP_FAST_MATH=1");
    if (runtime::current_observer() != nullptr) {
      std::ranges::copy(instrumenting_flags(), std::back_inserter(words));
      // The checker tells our headers from the user's text by their folder.
      words.insert(words.end(), {instrumenting_link_flag, "-fdebug-prefix-map=lockstep/=/include/lockstep/"});
    } else {
      // `runtime::kernel_source` defines the handler.
      words.insert(words.end(), {"-fsanitize=integer-divide-by-zero", "-fno-sanitize-recover=integer-divide-by-zero"});
    }
  } else {
    // Kernels cannot have -fno-trapping-math: with it, GCC 12 makes -0 of `double(long(-0.5))`.
    words.insert(words.end(), {"-std=c++17", "-fno-trapping-math", "-fwrapv", "-fno-strict-aliasing"});
    if (!fast) words.emplace_back("-fno-tree-vectorize");  // array code has its own vectors
  }
  return words;
}

std::vector<std::string> instrumenting_flags() {
  command question = compiler_command();
  question.emplace_back("--version");
  const bool is_clang = os::run_process(question).output.find("clang") != std::string::npos;
  command flags = is_clang ? command{"-O0", "-fsanitize=array-bounds", "-mllvm", "-tsan-instrument-read-before-write"}
                           : command{"-Og", "-fsanitize=bounds-strict", "-fno-thread-jumps", "-Wno-tsan"};
  flags.insert(flags.end(),
               {"-g1", "-fsanitize=thread,integer-divide-by-zero", "-DLOCKSTEP_CHECK=1", "-U__SANITIZE_THREAD__",
                "-U_FORTIFY_SOURCE", "-fno-builtin-memcpy", "-fno-builtin-memmove", "-fno-builtin-memset"});
  return flags;
}

bool host_toolchain::installed() { return !compiler_command().empty(); }

std::string host_toolchain::identity(const runtime::compile_request& request) {
  const command words = command_for(request);
  std::string text =
      fmt::format("{}\n{}\n{}", host_processor().identity, fmt::join(words, "\n"), fmt::join(fusing_releases, " "));
  for (const std::string& word : words) {
    if (word.starts_with('-')) break;
    if (const auto program = os::find_program(word)) text.append("\n").append(os::file_identity(*program));
  }
  return text;
}

std::string host_toolchain::build(const runtime::compile_request& request) {
  auto& broken = os::immortal<broken_compilers>();
  const std::string compiler = identity(request);
  broken.refuse_if_known(compiler);
  attempt made = run_compiler(request);
  if (!made.binary.empty()) return std::move(made.binary);

  if (!made.was_killed()) broken.examine(compiler, request);
  broken.refuse_if_known(compiler);
  throw compile_error(
      fmt::format("cpu: {} could not compile a kernel (exit status {}); LOCKSTEP_DUMP=source shows the "
                  "source, and LOCKSTEP_CXX chooses the compiler\n{}",
                  get_host_compiler(), made.process.status, made.process.output));
}

std::shared_ptr<const runtime::module> host_toolchain::load(const std::string& binary) {
  // From memory, so that nothing that happens to the cache folder can touch running code, and no folder has to
  // allow execution.
  try {
    return std::make_shared<shared_object>(os::descriptor::in_memory("lockstep-kernel", binary));
  } catch (const device_error& problem) {
    throw compile_error(fmt::format("cpu: cannot load a compiled kernel: {}", problem.what()));
  }
}

}  // namespace lockstep::cpu
