#include "input.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

#include "architectures.hpp"

namespace lockstep::cli {
namespace {

inspect::code_file open_file(const std::string& file) {
  return inspect::code_file{std::filesystem::path{file == "-" ? "/dev/stdin" : file}};
}

compiler compiler_for(const std::string& file, const source_options& options) {
  program_options program = options.program;
  program.files = {file};
  return {program, /*local=*/false};
}

void check_no_target(const std::string& file, const source_options& options) {
  if (options.targets.empty()) return;
  throw value_error{
      fmt::format("{} is compiled already, and --target is for source; to ask about a GPU, write --gpu", file)};
}

gpu_code nvidia_code(const words& targets) {
  if (const auto amd = std::ranges::find_if(targets, is_amd_architecture); amd != targets.end()) {
    throw value_error{
        fmt::format("this reads NVIDIA's code; for {}, `lockstep build --emit asm` writes a listing", *amd)};
  }
  gpu_code gpu = resolve_targets(targets);
  if (gpu.is_for_amd()) throw value_error{"this machine has no NVIDIA GPU; give a --target such as sm_90"};
  return gpu;
}

}  // namespace

inspect::code_file open_as_ptx(const std::string& file, const source_options& options) {
  if (!is_source_file(file)) return open_file(file);
  const compiler tools = compiler_for(file, options);
  const gpu_code gpu = nvidia_code(options.targets.empty() ? words{default_gpu_target()} : options.targets);
  if (gpu.architectures.size() != 1) {
    throw value_error{fmt::format("the PTX of {} is for one GPU; give one --target, such as sm_90", file)};
  }
  return {tools.ptx(tools.files().front(), gpu), file};
}

inspect::code_file open_as_built(const std::string& file, const source_options& options) {
  if (!is_source_file(file)) {
    check_no_target(file, options);
    return open_file(file);
  }
  const compiler tools = compiler_for(file, options);
  gpu_code gpu = options.targets.empty() ? common_code(require_nvcc(file)) : nvidia_code(options.targets);
  if (gpu.architectures.empty()) throw value_error{"the CPU needs no GPU code; give a --target such as sm_90"};
  gpu.architectures = with_ptx(gpu.architectures);
  return {tools.object(tools.files().front(), gpu), file};
}

}  // namespace lockstep::cli
