// Pictures. The first axis runs down, and the second to the right.
#pragma once

#include <lockstep/array/handle.hpp>

#include <optional>
#include <string>

namespace lockstep {

/// How numbers become colours: `{.colormap = "magma", .low = 0, .high = 1}`.
struct color_scale {
  /// "viridis", "magma", "inferno", "plasma" or "gray"; "blue_red" for values of both signs; "phase" for angles.
  /// With "_r" after it, a map runs backwards.
  std::string colormap = "viridis";
  /// The values at the map's ends. By default the least and the greatest finite one, but for "blue_red" with 0 in
  /// the middle, and for "phase" -pi and pi.
  std::optional<double> low{}, high{};
  bool log = false;  ///< whether equal ratios, not equal differences, lie equally far apart
};

/// uint8 red, green and blue along a new last axis, the same on every device. NaN is mid grey.
[[nodiscard]] array colorize(const array& values, const color_scale& scale = {});

/// Saves a field of shape (rows, columns) as a picture in colour.
void save_image(const std::string& file, const array& values, const color_scale& scale = {});

/// Saves pixels as they are: uint8 in 8 bits, uint16 in 16. The shape is (rows, columns) for grey, or has a last axis
/// of 2 (grey, alpha), 3 (red, green, blue) or 4 (and alpha).
void save_png(const std::string& file, const array& pixels);
/// The stored pixels, as `save_png` takes them. A palette is looked up; no gamma is applied.
[[nodiscard]] array load_png(const std::string& file, device on = default_device());

}  // namespace lockstep
