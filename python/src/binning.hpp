// A histogram's bins, as the package describes them.
#pragma once

#include <lockstep/array/histograms.hpp>

#include "binding.hpp"

namespace lockstep::python {

/// From a tuple of its four fields.
[[nodiscard]] inline binning to_binning(nb::handle fields) {
  return {nb::cast<std::int64_t>(fields[0]), to_optional<std::pair<double, double>>(fields[1]),
          to_optional<bin_rule>(fields[2]), to_optional<array>(fields[3])};
}

}  // namespace lockstep::python
