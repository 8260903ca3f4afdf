// lockstep targets
#include <lockstep/inspect/gpus.hpp>

#include <fmt/core.h>

#include "architectures.hpp"
#include "commands.hpp"
#include "toolchain.hpp"

namespace lockstep::cli {
namespace {

std::string gpus_of(int capability) {
  const inspect::architecture* known = inspect::find_architecture(capability);
  return known != nullptr ? fmt::format("{}: {}", known->name, known->examples) : "";
}

void print_row(std::string_view target, bool by_default, std::string_view meaning) {
  fmt::print("{} {:<12} {}\n", by_default ? '*' : ' ', target, meaning);
}

void list_nvidia_targets() {
  const auto nvcc = find_nvcc();
  if (!nvcc) {
    fmt::print("\nNVIDIA GPUs need nvcc, which was not found; {}.\n", nvcc_remedy);
    return;
  }

  const words known = known_architectures(*nvcc), local = local_architectures();
  const words defaults = with_ptx(common_architectures(known));
  for (const std::string& target : known) {
    print_row(target, contains(defaults, target),
              fmt::format("{}{}", gpus_of(capability_of(target)), contains(local, target) ? " (in this machine)" : ""));
  }
  print_row(defaults.back(), true, "PTX, which the driver compiles for later GPUs; each sm_N has its compute_N");
  print_row("native", false, "the GPUs of this machine");
  fmt::print("\n* built by default, with {}\n", nvcc->string());
}

void list_amd_targets() {
  const auto clang = find_hip_compiler();
  if (!clang) {
    fmt::print("\nAMD GPUs need a Clang that was not found; {}.\n", hip_compiler_remedy());
    return;
  }
  fmt::print("\nAMD GPUs, with {}, which knows others too:\n", clang->string());
  const words local = local_architectures("hip");
  for (const auto& [target, gpus] : {std::pair{"gfx90a", "CDNA 2: MI210, MI250X"},
                                     {"gfx942", "CDNA 3: MI300X"},
                                     {"gfx1030", "RDNA 2: RX 6900 XT"},
                                     {"gfx1100", "RDNA 3: RX 7900 XTX"}}) {
    print_row(target, false, fmt::format("{}{}", gpus, contains(local, target) ? " (in this machine)" : ""));
  }
}

}  // namespace

void list_targets() {
  print_row("cpu", true, "the CPU, which every binary can use");
  list_nvidia_targets();
  list_amd_targets();
}

}  // namespace lockstep::cli
