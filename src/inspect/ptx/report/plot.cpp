#include "inspect/ptx/report/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "inspect/ptx/report/markup.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

constexpr double width = 440, height = 290, left = 58, right = 22, top = 26, bottom = 42;

/// Whole decades, laid over a range of pixels.
struct axis {
  int low, high;
  double from, to;

  [[nodiscard]] double clamped(double number) const {
    return std::clamp(number, std::pow(10.0, low), std::pow(10.0, high));
  }
  [[nodiscard]] double operator()(double number) const {
    return from + (std::log10(clamped(number)) - low) / (high - low) * (to - from);
  }
};

double attainable(const roofline& limit, double intensity) {
  return std::min(intensity * limit.bytes_per_second, limit.flops_per_second);
}

std::string label_at(double x, double y, std::string_view anchor, std::string_view text, std::string_view more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y, anchor, more, escaped(text));
}

std::string grid(const axis& x, const axis& y) {
  std::string svg;
  for (int decade = x.low; decade <= x.high; ++decade) {
    const double tick = std::pow(10.0, decade);
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x(tick), y.from, y.to) +
           label_at(x(tick), y.from + 15, "middle", figure(tick));
  }
  for (int decade = y.low; decade <= y.high; ++decade) {
    const double tick = std::pow(10.0, decade);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", x.from, y(tick), x.to) +
           label_at(x.from - 6, y(tick) + 4, "end", figure(tick / 1e12));
  }
  return svg + label_at((x.from + x.to) / 2, height - 8, "middle", "floating-point operations per byte") +
         label_at(-(y.from + y.to) / 2, 13, "middle", "TFLOP/s at most", "transform=\"rotate(-90)\"");
}

}  // namespace

std::string roofline_plot(std::vector<plotted> kernels) {
  std::erase_if(kernels,
                [](const plotted& one) { return one.limit->bound_by == bound::unknown || one.limit->intensity == 0; });
  if (kernels.empty()) return "";
  const axis x{-2, 4, left, width - right};
  axis y{99, 0, height - bottom, top};
  for (const auto& [limit, label] : kernels) {
    y.low = std::min(y.low, static_cast<int>(std::floor(std::log10(attainable(*limit, x.clamped(0))))));
    y.high = std::max(y.high, static_cast<int>(std::ceil(std::log10(limit->flops_per_second * 1.5))));
  }

  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Roofline">)", width, height) + grid(x, y);
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    const roofline& limit = *kernels[at].limit;
    const bool is_last = at + 1 == kernels.size();
    const double ridge = limit.flops_per_second / limit.bytes_per_second, intensity = x.clamped(limit.intensity);
    const double across = x(intensity), up = y(attainable(limit, intensity));
    svg += fmt::format(
        R"(<g class="{}"><path class="roof" d="M{} {:.1f}L{:.1f} {:.1f}H{}"/><circle cx="{:.1f}" cy="{:.1f}" r="5"/>)",
        is_last ? "now" : "was", x.from, y(attainable(limit, x.clamped(0))), x(ridge), y(limit.flops_per_second), x.to,
        across, up);
    const bool is_right = across > width * 0.6;
    const std::string text = fmt::format("{}: {}", kernels[at].label.substr(0, 24),
                                         std::isinf(limit.intensity) ? "no traffic" : figure(limit.intensity));
    svg += label_at(across + (is_right ? -6 : 9), std::min(up + (is_last ? 17 : 31), y.from - (is_last ? 18 : 4)),
                    is_right ? "end" : "start", text) +
           "</g>";
  }
  const roofline& last = *kernels.back().limit;
  return svg +
         label_at(left, 15, "start",
                  fmt::format("{}: {} GB/s, {} TFLOP/s", last.gpu, figure(last.bytes_per_second / 1e9),
                              figure(last.flops_per_second / 1e12))) +
         "</svg>";
}

}  // namespace lockstep::inspect::ptx
