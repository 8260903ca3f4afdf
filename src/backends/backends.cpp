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

}  // namespace lockstep::runtime
