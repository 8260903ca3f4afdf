#include "architectures.hpp"

#include <lockstep/device.hpp>
#include <lockstep/error.hpp>

#include <fmt/core.h>

#include <charconv>

#include "config.hpp"
#include "runtime/process.hpp"

namespace lockstep::cli {

int capability_of(std::string_view architecture) {
  if (!architecture.starts_with("sm_") && !architecture.starts_with("compute_")) return 0;
  architecture.remove_prefix(architecture.find('_') + 1);
  if (architecture.ends_with('a') || architecture.ends_with('f')) architecture.remove_suffix(1);
  int capability = 0;
  return std::from_chars(architecture.begin(), architecture.end(), capability).ptr == architecture.end() ? capability
                                                                                                         : 0;
}

std::string ptx_of(std::string_view architecture) {
  return fmt::format("compute{}", architecture.substr(architecture.find('_')));
}

words known_architectures(const std::filesystem::path& nvcc) {
  const auto answer = runtime::run_process({nvcc, "--list-gpu-code"});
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

words local_architectures() {
  words local;
  for (const device& one : devices()) {
    const std::string& architecture = one.properties().architecture;
    if (one.api() == "cuda" && !contains(local, architecture)) local.push_back(architecture);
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
  if (architectures.empty() || std::ranges::any_of(architectures, is_ptx)) return architectures;
  // Without the suffix of sm_90a, which would tie the PTX to that one GPU.
  const int newest = capability_of(std::ranges::max(architectures, {}, capability_of));
  architectures.push_back(fmt::format("compute_{}", newest));
  return architectures;
}

}  // namespace lockstep::cli
