// lockstep run
#include <lockstep/device.hpp>
#include <lockstep/error.hpp>

#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>

#include "architectures.hpp"
#include "commands.hpp"
#include "os/descriptor.hpp"
#include "os/process.hpp"
#include "os/resources.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/jit/disk_cache.hpp"

namespace lockstep::cli {
namespace {

words* values_of(std::string_view word, program_options& program) {
  if (word.starts_with("-I")) return &program.include_folders;
  if (word.starts_with("-D")) return &program.definitions;
  if (word.starts_with("-L")) return &program.library_folders;
  if (word.starts_with("-l")) return &program.libraries;
  return nullptr;
}

bool is_number(const std::string& text) {
  return text.find_first_not_of("0123456789.eE+-") == std::string::npos && text.find_first_of("0123456789") < 3;
}

/// Moves the files, and the -I, -D, -L and -l that follow them, into `program`. Returns the program's arguments.
words take_program(const words& rest, program_options& program) {
  auto next = rest.begin();
  if (next != rest.end() && *next == "--") ++next;
  if (next == rest.end()) throw value_error{"run: no file was given; write `lockstep run FILE.cpp`"};
  if (next->starts_with('-') && !is_source_file(*next)) {
    throw value_error{fmt::format("run: unknown option {}; the program's own options go after its file", *next)};
  }
  program.files.push_back(*next++);

  for (; next != rest.end(); ++next) {
    if (words* values = values_of(*next, program)) {
      const bool attached = next->size() > 2;
      if (!attached && next + 1 == rest.end()) break;
      const std::string value = attached ? next->substr(2) : next[1];
      if (is_number(value) || value.starts_with('-')) break;  // -L 64 is the size of a lattice, not a folder
      const bool names_folder = values == &program.include_folders || values == &program.library_folders;
      if (std::error_code ignored; names_folder && !std::filesystem::is_directory(value, ignored)) {
        throw value_error{fmt::format("run: {} names no folder '{}'; if it is meant for the program, put -- before it",
                                      next->substr(0, 2), value)};
      }
      values->push_back(value);
      if (!attached) ++next;
    } else if (is_source_file(*next) && !next->starts_with('-')) {
      program.files.push_back(*next);
    } else {
      break;
    }
  }
  if (next != rest.end() && *next == "--") ++next;
  return {next, rest.end()};
}

/// Throws if that device is absent.
std::optional<device> device_asked_for() {
  const std::string spec = os::environment("LOCKSTEP_DEVICE");
  return spec.empty() ? std::nullopt : std::optional{device{spec}};
}

gpu_code choose_gpu_code(const compiler& tools, const words& files, const std::optional<device>& asked) {
  const auto cuda_file = std::ranges::find_if(files, is_cuda_file);
  if (cuda_file != files.end()) {
    const auto nvcc = require_nvcc(*cuda_file);
    const words known = known_architectures(nvcc), code = code_for(local_architectures(), known);
    return {nvcc, code.empty() ? words{common_architectures(known).front()} : code};
  }

  // Looking for a GPU starts its driver, which is slow, so that comes last.
  if ((asked && !asked->is_accelerator()) || !tools.has_kernels()) return {};
  if (asked && asked->api() == "hip") return {require_hip_compiler("run: " + asked->id()), local_architectures("hip")};
  const words gpus = local_architectures();
  if (gpus.empty()) return {};

  const auto nvcc = find_nvcc();
  const words code = nvcc ? code_for(gpus, known_architectures(*nvcc)) : words{};
  if (!code.empty()) return {*nvcc, code};

  const std::string obstacle =
      nvcc ? fmt::format("{} no longer compiles for {}; set LOCKSTEP_NVCC to the nvcc of CUDA 12", nvcc->string(),
                         fmt::join(gpus, ", "))
           : fmt::format("nvcc was not found; {}", nvcc_remedy);
  if (asked) throw missing_compiler{fmt::format("run: kernels cannot be compiled for {}: {}", asked->id(), obstacle)};
  runtime::warn_once(fmt::format("kernels will run on the CPU, though there is a GPU: {}", obstacle));
  return {};
}

/// Also hides the GPUs, from a program that would try each device.
void restrict_to_cpu(const std::string& asked) {
  if (!asked.empty() && asked != "cpu") {
    throw value_error{fmt::format("run: --check runs on the CPU, not on '{}'; leave out --device", asked)};
  }
  setenv("LOCKSTEP_DEVICE", "cpu", 1);
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  setenv("HIP_VISIBLE_DEVICES", "-1", 1);
}

/// An option of ours after the file would go to the program, which ignores it unless it knows the name.
void refuse_misplaced_options(const words& arguments, std::string_view binary) {
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (contains({"--device", "--check", "--math"}, name) && binary.find(name) == std::string_view::npos) {
      throw value_error{
          fmt::format("run: {} follows the file, but the program has no such option; write it before the file, or put "
                      "-- before it if it is meant for the program",
                      name)};
    }
  }
}

[[noreturn]] void replace_this_process(const cached_file& binary, words arguments) {
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  // From the cache if it can be, since debuggers and profilers want a file with a name.
  if (const auto file = binary.key.empty() ? std::nullopt : runtime::cache_file(binary.key)) {
    execv(file->c_str(), argv.data());
  }
  os::execute_from_memory(binary.bytes, argv.data());
  throw error{fmt::format("run: cannot start {}: {}; `lockstep build` writes it to a file", arguments.front(),
                          os::system_message(errno))};
}

}  // namespace

void run(run_options options) {
  words arguments = take_program(options.rest, options.program);
  const words& files = options.program.files;
  if (!options.device.empty()) setenv("LOCKSTEP_DEVICE", options.device.c_str(), 1);

  if (options.program.check) restrict_to_cpu(options.device);

  const compiler tools{options.program, /*local=*/true};
  const std::optional<device> asked = device_asked_for();
  const cached_file binary =
      tools.executable(options.program.check ? gpu_code{} : choose_gpu_code(tools, files, asked));

  if (!contains(options.rest, "--")) refuse_misplaced_options(arguments, binary.bytes);
  arguments.insert(arguments.begin(), std::filesystem::path{files.front()}.stem());
  replace_this_process(binary, std::move(arguments));
}

}  // namespace lockstep::cli
