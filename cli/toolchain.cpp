#include "toolchain.hpp"

#include <lockstep/error.hpp>
#include <lockstep/settings.hpp>

#include <fmt/core.h>

#include <cstdlib>

#include "backends/cpu/compiler.hpp"
#include "config.hpp"
#include "os/library_search.hpp"
#include "os/process.hpp"
#include "os/resources.hpp"

namespace lockstep::cli {

namespace fs = std::filesystem;
using os::environment;

namespace {

/// Whether it is a Clang that is new enough, and has the linker that AMD's code needs.
bool compiles_for_amd(const fs::path& clang) {
  const auto version = os::run_process({clang, "-dumpversion"});
  if (version.status != 0 || std::atoi(version.output.c_str()) < std::stoi(std::string{config::oldest_hip_clang}))
    return false;
  const words linker = split(os::run_process({clang, "-print-prog-name=lld"}).output, '\n');
  return !linker.empty() && os::find_program(linker.front());
}

}  // namespace

host_compiler find_host_compiler() {
  const std::string name = get_host_compiler();
  host_compiler host{cpu::compiler_command(), {}, {}};
  if (host.command.empty()) {
    throw missing_compiler{fmt::format(
        "the C++ compiler '{}' was not found; install g++ or clang, or set LOCKSTEP_CXX to the path of one", name)};
  }
  for (const std::string& word : host.command) host.program = os::find_program(word).value_or(host.program);

  // GCC answers the first of these flags, and Clang the second.
  const auto answer = os::run_process(joined(host.command, {"-dumpfullversion", "-dumpversion"}));
  if (answer.status != 0) {
    throw missing_compiler{fmt::format(
        "'{}' does not answer as g++ or clang would; set LOCKSTEP_CXX to one of them\n{}", name, answer.output)};
  }
  host.version = answer.output.substr(0, answer.output.find('\n'));
  return host;
}

std::optional<fs::path> find_nvcc() {
  for (const char* setting : {"LOCKSTEP_NVCC", "CUDACXX"}) {
    const std::string named = environment(setting);
    if (named.empty()) continue;
    if (const auto found = os::find_program(named)) return fs::canonical(*found);
    throw missing_compiler{fmt::format("{} names '{}', which was not found; {}", setting, named, nvcc_remedy)};
  }
  // nvcc finds its other parts from the path by which it was started, so that path must be no link.
  if (const auto found = os::find_program("nvcc")) {
    const fs::path real = fs::canonical(*found);
    return real.filename() == "nvcc" ? real : *found;  // but ccache may stand in for it
  }
  const std::string chosen = environment("CUDA_HOME").empty() ? environment("CUDA_PATH") : environment("CUDA_HOME");
  return os::find_program((chosen.empty() ? "/usr/local/cuda" : chosen) + "/bin/nvcc");
}

fs::path require_nvcc(std::string_view purpose) {
  if (const auto nvcc = find_nvcc()) return *nvcc;
  throw missing_compiler{fmt::format("{} needs nvcc, which was not found; {}", purpose, nvcc_remedy)};
}

fs::path require_disassembler(const fs::path& nvcc) {
  for (const fs::path& place : {nvcc.parent_path() / "nvdisasm", fs::path{"nvdisasm"}}) {
    if (const auto found = os::find_program(place.string())) return *found;
  }
  throw missing_compiler{
      "--emit sass needs nvdisasm, which is neither beside nvcc nor in PATH; it is part of the full CUDA toolkit, and "
      "of the Python package nvidia-cuda-nvdisasm"};
}

std::string hip_compiler_remedy() {
  return fmt::format(
      "install ROCm, or Clang {} or later with its lld, or set LOCKSTEP_HIPCXX to the path of that clang++",
      config::oldest_hip_clang);
}

fs::path rocm_folder() {
  const std::string chosen = environment("ROCM_PATH");
  return chosen.empty() ? "/opt/rocm" : chosen;
}

std::optional<fs::path> find_hip_compiler() {
  for (const char* setting : {"LOCKSTEP_HIPCXX", "HIPCXX"}) {
    const std::string named = environment(setting);
    if (named.empty()) continue;
    if (auto found = os::find_program(named); found && compiles_for_amd(*found)) return found;
    throw missing_compiler{
        fmt::format("{} names '{}', which does not compile for AMD's GPUs; {}", setting, named, hip_compiler_remedy())};
  }
  for (const std::string& name : joined({rocm_folder() / "llvm/bin/clang++"}, split(config::hip_compilers))) {
    if (auto found = os::find_program(name); found && compiles_for_amd(*found)) return found;
  }
  return {};
}

fs::path require_hip_compiler(std::string_view purpose) {
  if (const auto clang = find_hip_compiler()) return *clang;
  throw missing_compiler{
      fmt::format("{} needs a Clang for AMD's GPUs, which was not found; {}", purpose, hip_compiler_remedy())};
}

fs::path header_folder() {
  const fs::path installed = (os::own_executable().parent_path() / config::headers_from_bin).lexically_normal();
  for (const fs::path& folder : {installed, fs::path{config::headers_in_source}}) {
    if (fs::exists(folder / "lockstep/device.hpp")) return folder;
  }
  throw error{fmt::format("Lockstep's headers are not in {}; install it again", installed.string())};
}

fs::path library_folder() {
  // The address of a function might be that of a stub in this program; the text of a mode's name cannot be.
  const fs::path library = os::file_holding(to_string(math_mode::reproducible).data());
  if (library.empty()) throw internal_error{"the loader does not know where the Lockstep library is"};
  return fs::canonical(library).parent_path();
}

}  // namespace lockstep::cli
