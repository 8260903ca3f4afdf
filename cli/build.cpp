// lockstep build
#include <lockstep/error.hpp>

#include <fmt/core.h>

#include "architectures.hpp"
#include "commands.hpp"
#include "files.hpp"
#include "runtime/diagnostics.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

gpu_code default_code(const compiler& tools) {
  if (!tools.has_kernels()) return {};
  if (const auto nvcc = find_nvcc()) return common_code(*nvcc);
  runtime::warn_once(fmt::format(
      "the kernels will run on the CPU alone, since nvcc was not found; {}, or ask for --target cpu", nvcc_remedy));
  return {};
}

void check_output(const fs::path& output) {
  std::error_code ignored;
  if (fs::is_directory(output, ignored)) {
    throw value_error{fmt::format("build: the output {} is a folder; name a file with -o", output.string())};
  }
  if (is_source_file(output.string())) {
    throw value_error{fmt::format(
        "build: the output {} would be taken for source, or replace some; name another with -o", output.string())};
  }
  if (output.has_parent_path() && !fs::is_directory(output.parent_path(), ignored)) {
    throw value_error{
        fmt::format("build: there is no folder {} for the output; create it first", output.parent_path().string())};
  }
}

void build_executable(const compiler& tools, const build_options& options) {
  const words& files = options.program.files;
  const fs::path output = options.output.empty() ? fs::path{files.front()}.stem() : fs::path{options.output};
  check_output(output);

  const auto cuda_file = std::ranges::find_if(files, is_cuda_file);
  if (cuda_file != files.end() && options.targets.empty()) static_cast<void>(require_nvcc("build: " + *cuda_file));
  gpu_code gpu = options.targets.empty() ? default_code(tools) : resolve_targets(options.targets);
  gpu.architectures = with_ptx(gpu.architectures);
  publish(output, tools.executable(gpu).bytes, /*executable=*/true);
}

void build_listings(const compiler& tools, const build_options& options) {
  if (options.program.files.size() != 1) throw value_error{"build: a listing is of one file; build each on its own"};
  const std::string& file = options.program.files.front();

  const words asked = options.targets.empty() ? words{options.emit == product::assembly ? "cpu" : default_gpu_target()}
                                              : options.targets;
  const gpu_code gpu = resolve_targets(asked);
  words targets = gpu.architectures;
  if (contains(asked, "cpu")) targets.emplace_back("cpu");
  for (const std::string& target : targets) {
    if (target == "cpu" && options.emit != product::assembly) {
      throw value_error{"build: the CPU has no PTX or SASS; use --emit asm, or a target such as sm_90"};
    }
    if (is_amd_architecture(target) && options.emit != product::assembly)
      throw value_error{fmt::format("build: {} has no PTX or SASS; use --emit asm", target)};
    if (target.starts_with("compute_") && options.emit == product::sass) {
      throw value_error{
          fmt::format("build: {} names PTX, which has no SASS; write sm_{}", target, capability_of(target))};
    }
  }

  for (const std::string& target : targets) {
    const std::string extension = target == "cpu"                 ? ".s"
                                  : gpu.is_for_amd()              ? ".amdgcn"
                                  : options.emit == product::sass ? ".sass"
                                                                  : ".ptx";
    fs::path output =
        options.output.empty() ? fs::path{file}.filename().replace_extension(extension) : fs::path{options.output};
    if (targets.size() > 1 && output != "-") output.replace_extension(target + extension);
    check_output(output);

    const gpu_code one{gpu.program, {target}};
    const std::string listing = target == "cpu"                 ? tools.host_assembly(file)
                                : gpu.is_for_amd()              ? tools.amdgcn(file, one)
                                : options.emit == product::sass ? tools.sass(file, one)
                                                                : tools.ptx(file, one);
    publish(output, listing, /*executable=*/false);
  }
}

}  // namespace

void build(const build_options& options) {
  const compiler tools{options.program, /*local=*/false};
  if (options.emit == product::executable) {
    build_executable(tools, options);
  } else {
    build_listings(tools, options);
  }
}

}  // namespace lockstep::cli
