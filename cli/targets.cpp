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

}  // namespace

void list_targets() {
  print_row("cpu", true, "the CPU, which every binary can use");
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

}  // namespace lockstep::cli
