// The `Device` that stands for each device, since making or parsing one costs more than recording an operation.
#pragma once

#include <lockstep/device.hpp>

#include "package.hpp"

#include <vector>

namespace lockstep::python {

/// Those that have been asked for. The references are never given back.
[[nodiscard]] inline std::vector<std::pair<device, nb::handle>>& device_objects() {
  static auto* const known = new std::vector<std::pair<device, nb::handle>>;
  return *known;
}

}  // namespace lockstep::python
