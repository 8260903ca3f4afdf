// The roofline as a picture.
#pragma once

#include <lockstep/inspect/explain.hpp>

namespace lockstep::inspect::ptx {

struct plotted {
  const roofline* limit;
  std::string_view label;
};

/// An `<svg>` with a roof and a point for each, on logarithmic axes. Empty if none has a known bound.
[[nodiscard]] std::string roofline_plot(std::vector<plotted> kernels);

}  // namespace lockstep::inspect::ptx
