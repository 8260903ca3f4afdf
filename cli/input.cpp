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

}  // namespace

inspect::code_file open_as_ptx(const std::string& file, const source_options& options) {
  if (!is_source_file(file)) return open_file(file);
  const compiler tools = compiler_for(file, options);
  const gpu_code gpu = resolve_targets(options.targets.empty() ? words{default_gpu_target()} : options.targets);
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
  gpu_code gpu = options.targets.empty() ? common_code(require_nvcc(file)) : resolve_targets(options.targets);
  if (gpu.architectures.empty()) throw value_error{"the CPU needs no GPU code; give a --target such as sm_90"};
  gpu.architectures = with_ptx(gpu.architectures);
  return {tools.object(tools.files().front(), gpu), file};
}

}  // namespace lockstep::cli
