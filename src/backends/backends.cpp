#include "backends/backends.hpp"

#include "runtime/registry.hpp"

#include <array>

namespace lockstep::runtime {

std::span<const backend> backends() {
  static constexpr std::array<backend, 5> all{{
      {"cuda", cuda::discover},
      {"hip", hip::discover, true},
      {"cpu", cpu::discover},
      {"reference", reference::discover},
      {"opencl", opencl::discover, true},
  }};
  return all;
}

peak_rates peak_of(device& measured) {
  if (!measured.description().is_accelerator) return cpu::peak_of(measured);
  return measured.description().api == "cuda" ? cuda::peak_of(measured) : peak_rates{};
}

}  // namespace lockstep::runtime
