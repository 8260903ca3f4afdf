// lockstep targets
#include <fmt/core.h>

#include <map>

#include "architectures.hpp"
#include "commands.hpp"
#include "toolchain.hpp"

namespace lockstep::cli {
namespace {

std::string_view gpus_of(int capability) {
  static const std::map<int, std::string_view> gpus{
      {50, "Maxwell: GTX 750"},
      {52, "Maxwell: GTX 980"},
      {53, "Maxwell: Jetson Nano"},
      {60, "Pascal: P100"},
      {61, "Pascal: GTX 1080"},
      {62, "Pascal: Jetson TX2"},
      {70, "Volta: V100"},
      {72, "Volta: Jetson Xavier"},
      {75, "Turing: T4, RTX 2080"},
      {80, "Ampere: A100"},
      {86, "Ampere: A10, RTX 3090"},
      {87, "Ampere: Jetson Orin"},
      {89, "Ada: L4, L40S, RTX 4090"},
      {90, "Hopper: H100, H200, GH200"},
      {100, "Blackwell: B200, GB200"},
      {103, "Blackwell: B300, GB300"},
      {110, "Blackwell: Jetson Thor"},
      {120, "Blackwell: RTX 5090, RTX PRO 6000"},
      {121, "Blackwell: DGX Spark"},
  };
  const auto found = gpus.find(capability);
  return found != gpus.end() ? found->second : "";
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
