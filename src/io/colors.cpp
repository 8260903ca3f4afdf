// From numbers to colours.
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/array/reductions.hpp>
#include <lockstep/io/png.hpp>
#include <lockstep/math.hpp>

#include "io/color_tables.hpp"
#include "ir/types.hpp"
#include "trace/checks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lockstep {
namespace {

using arrays::fail;
using io::color_table;

constexpr const char* call = "colorize";
constexpr double pi = std::numbers::pi, infinite = HUGE_VAL;
constexpr int levels = std::tuple_size_v<color_table>;

/// From Björn Ottosson's Oklab, in which equal distances look equal, to sRGB. Our own math functions make the tables
/// the same on every machine.
std::uint32_t from_oklch(double lightness, double chroma, double hue) {
  const double a = chroma * lockstep::cos(hue), b = chroma * lockstep::sin(hue);
  const auto cube = [](double x) { return x * x * x; };
  const double l = cube(lightness + 0.3963377774 * a + 0.2158037573 * b);
  const double m = cube(lightness - 0.1055613458 * a - 0.0638541728 * b);
  const double s = cube(lightness - 0.0894841775 * a - 1.2914855480 * b);
  const auto encode = [](double linear) {
    const double level = linear <= 0.0031308 ? 12.92 * linear : 1.055 * lockstep::pow(linear, 1 / 2.4) - 0.055;
    return static_cast<std::uint32_t>(std::lround(255 * std::clamp(level, 0.0, 1.0)));
  };
  return encode(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s) << 16 |
         encode(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s) << 8 |
         encode(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s);
}

template <class Color>
color_table tabulate(Color at) {
  color_table table{};
  for (int k = 0; k < levels; ++k) table[k] = at(k);
  return table;
}

color_table table_of(std::string_view name) {
  if (name == "viridis") return io::viridis;
  if (name == "magma") return io::magma;
  if (name == "inferno") return io::inferno;
  if (name == "plasma") return io::plasma;
  if (name == "gray" || name == "grey") return tabulate([](int k) { return 0x010101U * k; });
  if (name == "blue_red")  // lightness falls evenly from the middle, alike on both sides
    return tabulate([](int k) {
      const double away = std::abs(2.0 * k / (levels - 1) - 1);
      return from_oklch(0.97 - 0.55 * away, 0.155 * lockstep::sin(away * pi * 0.6), k < levels / 2 ? 4.55 : 0.45);
    });
  if (name == "phase") return tabulate([](int k) { return from_oklch(0.72, 0.12, 2 * pi * (k + 0.5) / levels); });
  fail<value_error>(
      call, "there is no colour map '{}'; choose viridis, magma, inferno, plasma, gray, blue_red or phase", name);
}

/// One row for each level, and a last one for NaN.
array palette_of(color_table table, bool reversed, device on) {
  if (reversed) std::ranges::reverse(table);
  std::vector<std::uint8_t> bytes;
  for (const std::uint32_t color : table)
    for (const int shift : {16, 8, 0}) bytes.push_back(static_cast<std::uint8_t>(color >> shift));
  bytes.insert(bytes.end(), 3, 128);
  return asarray(bytes, {levels + 1, 3}, on);
}

std::optional<double> placed(std::optional<double> end, bool log) {
  if (!end) return {};
  if (!std::isfinite(*end) || (log && *end <= 0))
    fail<value_error>(call, "an end of the scale is {}, but must be finite{}", *end,
                      log ? " and, with log, over 0" : "");
  return log ? lockstep::log(*end) : *end;
}

std::pair<double, double> ends_of(const array& x, std::string_view name, const color_scale& scale) {
  const std::optional<double> low = placed(scale.low, scale.log), high = placed(scale.high, scale.log);
  if (low && high) {
    if (*low > *high)
      fail<value_error>(call, "low is {} and high is {}; swap them, and put _r after the map's name to reverse it",
                        *scale.low, *scale.high);
    return {*low, *high};
  }
  double least = -pi, greatest = pi;
  if (name != "phase" && x.size() > 0) {
    const array from = min(where(isfinite(x), x, infinite)), to = max(where(isfinite(x), x, -infinite));
    least = from.item<double>();
    greatest = to.item<double>();
    if (least > greatest) least = greatest = 0;
  }
  if (name == "blue_red") {
    greatest = std::max(-least, greatest);
    least = -greatest;
  }
  return {low.value_or(std::min(least, high.value_or(least))),
          high.value_or(std::max(greatest, low.value_or(greatest)))};
}

}  // namespace

array colorize(const array& values, const color_scale& scale) {
  if (ir::is_complex(values.dtype()))
    fail<type_error>(call, "the values are complex; take ls::abs, ls::real or ls::angle");
  const bool reversed = scale.colormap.ends_with("_r");
  const std::string name = scale.colormap.substr(0, scale.colormap.size() - (reversed ? 2 : 0));
  const array palette = palette_of(table_of(name), reversed, values.device());

  // Made twice, since one that is held while the ends are read would be stored.
  const auto position = [&] { return scale.log ? log(maximum(astype(values, float64), 0)) : astype(values, float64); };
  const auto [low, high] = ends_of(position(), name, scale);
  const array x = position();
  // Halves cannot overflow. A scale of no width has its one value in the middle.
  const double width = high / 2 - low / 2;
  const array share = width > 0 ? (x * 0.5 - low / 2) / width : sign(x - low) + 0.5;
  return take(palette, astype(where(isnan(x), levels, clip(share * levels, 0, levels - 1)), int32), 0,
              index_mode::clip);
}

}  // namespace lockstep
