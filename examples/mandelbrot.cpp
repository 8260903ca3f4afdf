// The Mandelbrot set, as a loop that each pixel leaves at its own time.
// Every device draws the same picture. With --fma one product is not rounded, and every device draws the same other
// one.
#include <lockstep/array.hpp>

#include <CLI/CLI.hpp>

#include <cstdio>

namespace ls = lockstep;

namespace {

/// How many steps of z = z^2 + c stay within the circle of radius 2, up to `limit`.
ls::array escape_counts(const ls::array& cx, const ls::array& cy, int limit, bool fused) {
  const ls::array zero = ls::zeros({cy.shape(0), cx.shape(-1)}, ls::float32);
  const auto [re, im, counts] =
      ls::while_loop([&](auto x, auto y, auto n) { return (n < limit) & (x * x + y * y <= 4); },
                     [&](auto x, auto y, auto n) {
                       return std::tuple{x * x - y * y + cx, fused ? ls::fma(2 * x, y, cy) : 2 * x * y + cy, n + 1};
                     },
                     std::tuple{zero, zero, ls::zeros_like(zero, ls::int32)});
  return counts;
}

ls::array pixel_centres(int count, float low, float extent) {
  return low + (ls::arange(count, ls::float32) + 0.5) * (extent / static_cast<float>(count));
}

void draw(const ls::array& counts, int limit) {
  const std::vector<int> values = ls::to_vector<int>(counts);
  const auto width = static_cast<std::size_t>(counts.shape(1));
  for (std::size_t at = 0; at < values.size(); ++at) {
    std::putchar(values[at] == limit ? '@' : " .:-=+*#%"[std::min(values[at] / 2, 8)]);
    if ((at + 1) % width == 0) std::putchar('\n');
  }
}

}  // namespace

int main(int argc, char** argv) try {
  int width = 72, height = 28, limit = 200;
  bool fused = false, sums_only = false;
  std::string device;
  CLI::App app{"The Mandelbrot set over [-2.2, 0.8] x [-1.2, 1.2]"};
  app.option_defaults()->always_capture_default();
  app.add_option("--width", width, "Columns")->check(CLI::Range(1, INT32_MAX));
  app.add_option("--height", height, "Rows")->check(CLI::Range(1, INT32_MAX));
  app.add_option("--limit", limit, "The most steps for a pixel")->check(CLI::Range(1, INT32_MAX));
  app.add_flag("--fma", fused, "Compute 2xy + cy with one rounding");
  app.add_flag("--no-picture", sums_only, "Print only the sums");
  app.add_option("-d,--device", device, "cpu, cuda, cuda:1 or reference; by default the best one");
  CLI11_PARSE(app, argc, argv);

  if (!device.empty()) ls::set_default_device(device);
  const ls::array counts = escape_counts(pixel_centres(width, -2.2F, 3.0F),
                                         pixel_centres(height, -1.2F, 2.4F)(ls::all, ls::newaxis), limit, fused);
  if (!sums_only) draw(counts, limit);
  std::printf("%lld steps in all, %lld pixels at the limit, on %s\n", ls::sum(counts).item<long long>(),
              ls::sum(counts == limit).item<long long>(), counts.device().name().c_str());
} catch (const std::exception& problem) {
  std::fprintf(stderr, "mandelbrot: %s\n", problem.what());
  return 1;
}
