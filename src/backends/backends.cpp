#include "backends/backends.hpp"

#include "runtime/registry.hpp"

#include <array>

namespace lockstep::runtime {

std::span<const backend> backends() {
  static constexpr std::array<backend, 3> all{{
      {"cuda", cuda::discover},
      {"cpu", cpu::discover},
      {"reference", reference::discover},
  }};
  return all;
}

peak_rates peak_of(device& measured) {
  return measured.description().is_accelerator ? cuda::peak_of(measured) : cpu::peak_of(measured);
}

}  // namespace lockstep::runtime
