#include "architectures.hpp"

#include <lockstep/device.hpp>
#include <lockstep/error.hpp>
#include <lockstep/inspect/gpus.hpp>

#include <fmt/ranges.h>

#include <cctype>

#include "config.hpp"
#include "os/process.hpp"

namespace lockstep::cli {
namespace {

/// `targets` has one of AMD's, or `native` on a machine with AMD's GPUs alone.
gpu_code resolve_amd_targets(const words& targets) {
  words architectures;
  for (const std::string& target : targets) {
    const words named = target == "native" ? local_architectures("hip") : words{target};
    if (named.empty() || !is_amd_architecture(named.front())) {
      throw value_error{
          fmt::format("{} names no AMD GPU, and a build is for one vendor's; build for each on its own", target)};
    }
    for (const std::string& architecture : named) {
      if (!contains(architectures, architecture)) architectures.push_back(architecture);
    }
  }
  return {require_hip_compiler("--target " + targets.front()), architectures};
}

}  // namespace

bool is_amd_architecture(std::string_view name) {
  return name.starts_with("gfx") && name.size() >= 6 && std::isdigit(static_cast<unsigned char>(name[3])) != 0;
}

int capability_of(std::string_view architecture) {
  return inspect::parse_target(architecture).value_or(inspect::target{}).capability;
}

std::string ptx_of(std::string_view architecture) {
  return fmt::format("compute{}", architecture.substr(architecture.find('_')));
}

words known_architectures(const std::filesystem::path& nvcc) {
  const auto answer = os::run_process({nvcc, "--list-gpu-code"});
  words known = split(answer.output, '\n');
  std::erase_if(known, [](const std::string& line) { return capability_of(line) == 0; });
  if (answer.status != 0 || known.empty()) {
    throw missing_compiler{fmt::format("{} lists no GPUs; set LOCKSTEP_NVCC to the nvcc of CUDA 12 or later\n{}",
                                       nvcc.string(), answer.output)};
  }
  std::ranges::sort(known, {}, capability_of);
  return known;
}

words common_architectures(const words& known) {
  words common;
  for (const std::string& capability : split(config::common_architectures)) {
    if (contains(known, "sm_" + capability)) common.push_back("sm_" + capability);
  }
  return common;
}

words local_architectures(std::string_view api) {
  words local;
  for (const device& one : devices(api)) {
    const std::string& architecture = one.properties().architecture;
    if (!contains(local, architecture)) local.push_back(architecture);
  }
  return local;
}

words code_for(const words& gpus, const words& known) {
  words code;
  for (const std::string& gpu : gpus) {
    const auto later = std::ranges::upper_bound(known, capability_of(gpu), {}, capability_of);
    if (later == known.begin()) continue;
    const std::string best = contains(known, gpu) ? gpu : ptx_of(*(later - 1));
    if (!contains(code, best)) code.push_back(best);
  }
  return code;
}

words with_ptx(words architectures) {
  const auto is_ptx = [](const std::string& name) { return name.starts_with("compute_"); };
  if (architectures.empty() || is_amd_architecture(architectures.front())) return architectures;
  if (std::ranges::any_of(architectures, is_ptx)) return architectures;
  // Without the suffix of sm_90a, which would tie the PTX to that one GPU.
  const int newest = capability_of(std::ranges::max(architectures, {}, capability_of));
  architectures.push_back(fmt::format("compute_{}", newest));
  return architectures;
}

gpu_code resolve_targets(words targets) {
  std::erase(targets, "cpu");
  for (const std::string& target : targets) {
    if (target != "native" && capability_of(target) == 0 && !is_amd_architecture(target)) {
      throw value_error{fmt::format(
          "'{}' is no target; write cpu, native or the like of sm_90 or gfx90a (see `lockstep targets`)", target)};
    }
  }
  if (targets.empty()) return {};
  const bool native_is_amd =
      targets == words{"native"} && local_architectures().empty() && !local_architectures("hip").empty();
  if (native_is_amd || std::ranges::any_of(targets, is_amd_architecture)) return resolve_amd_targets(targets);

  gpu_code gpu{require_nvcc("--target " + targets.front()), {}};
  const words known = known_architectures(gpu.program);
  for (const std::string& target : targets) {
    const words named = target == "native" ? code_for(local_architectures(), known) : words{target};
    if (named.empty()) {
      throw value_error{
          "--target native, but this machine has no GPU that nvcc compiles for; name one from `lockstep "
          "targets`"};
    }
    for (const std::string& architecture : named) {
      if (!contains(known, fmt::format("sm_{}", capability_of(architecture)))) {
        throw value_error{
            fmt::format("{} does not compile for {}, only for {}; choose one of those, or set LOCKSTEP_NVCC to "
                        "another release",
                        gpu.program.string(), architecture, fmt::join(known, ", "))};
      }
      if (!contains(gpu.architectures, architecture)) gpu.architectures.push_back(architecture);
    }
  }
  return gpu;
}

gpu_code common_code(const std::filesystem::path& nvcc) {
  return {nvcc, common_architectures(known_architectures(nvcc))};
}

std::string default_gpu_target() {
  const words known = known_architectures(require_nvcc("compiling for a GPU"));
  const words local = code_for(local_architectures(), known);
  return local.empty() ? common_architectures(known).front() : local.front();
}

}  // namespace lockstep::cli
