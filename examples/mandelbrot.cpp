// The Mandelbrot set, as a loop that each pixel leaves at its own time.
// Every device draws the same picture. With --fma one product is not rounded, and every device draws the same other
// one.
#include "common.hpp"

#include <cmath>

namespace {

std::int64_t width = 0, height = 0, limit = 200;
double centre_x = -0.7, centre_y = 0, zoom = 1;
bool fused = false, sums_only = false;

/// Takes steps of z = z^2 + c, up to the limit, while z stays within the circle of radius 2. Gives z and their number.
auto escape(const ls::array& cx, const ls::array& cy) {
  const ls::array zero = ls::zeros({cy.shape(0), cx.shape(-1)}, cx.dtype());
  return ls::while_loop([&](auto x, auto y, auto n) { return (n < limit) & (x * x + y * y <= 4); },
                        [&](auto x, auto y, auto n) {
                          return std::tuple{x * x - y * y + cx, fused ? ls::fma(2 * x, y, cy) : 2 * x * y + cy, n + 1};
                        },
                        std::tuple{zero, zero, ls::zeros_like(zero, ls::int32)});
}

/// The count with a fraction for how far z has overshot, so that colours show no bands.
ls::array smooth_count(ls::array z, const ls::array& c, const ls::array& count) {
  for (int extra = 0; extra < 3; ++extra) z = z * z + c;
  return ls::astype(count, ls::float32) + 5 - ls::log2(ls::log2(ls::maximum(ls::abs(z), 2)));
}

ls::array pixel_centres(std::int64_t count, double centre, double extent, ls::dtype type) {
  return centre - extent / 2 + (ls::arange(count, type) + 0.5) * (ls::full({}, extent, type) / count);
}

void print_picture(const ls::array& counts) {
  std::int64_t printed = 0;
  for (const int count : ls::to_vector<int>(counts)) {
    std::putchar(count == limit ? '@' : " .:-=+*#%"[std::min(count / 2, 8)]);
    if (++printed % width == 0) std::putchar('\n');
  }
}

void simulate(const example::request& asked) {
  const bool in_colour = !asked.png.empty();
  if (width == 0) width = in_colour ? 1000 : 72;
  if (height == 0) height = in_colour ? 800 : 28;
  double across = 3.0 / zoom, down = 2.4 / zoom;
  if (in_colour) {  // its pixels are square
    const double pixel = std::max(across / width, down / height);
    across = pixel * width, down = pixel * height;
  }
  const ls::dtype type = zoom > 100 ? ls::float64 : ls::float32;
  const ls::array cx = pixel_centres(width, centre_x, across, type);
  const ls::array cy = pixel_centres(height, centre_y, down, type)(ls::all, ls::newaxis);

  // Bands of rows give the progress bar something to count.
  const ls::array counts = ls::empty({height, width}, ls::int32);
  const ls::array shades = ls::empty({in_colour ? height : 0, width}, ls::float32);
  const std::int64_t band = (1 << 18) / width + 1, bands = (height + band - 1) / band;
  std::optional<ls::progress> bar;
  if (bands > 1) bar.emplace(bands, "mandelbrot");
  for (std::int64_t k = 0; k < bands; ++k) {
    const ls::slice rows{k * band, (k + 1) * band};
    const auto [x, y, n] = escape(cx, cy[rows]);
    counts[rows] = n;
    if (in_colour) shades[rows] = smooth_count(ls::make_complex(x, y), ls::make_complex(cx, cy[rows]), n);
    ls::synchronize();
    if (bar) bar->update(k + 1);
  }
  if (bar) bar->finish();

  if (in_colour) {
    // A few pixels at the edge take far longer than the rest, and must not use up the colours.
    const ls::array outside = ls::where(counts < limit, ls::maximum(shades, 1), NAN);
    const double brightest = ls::nanquantile(outside, 0.995).item<double>();
    const ls::array colours =
        ls::colorize(outside, {.colormap = "inferno", .high = brightest > 1 ? brightest : 2, .log = true});
    ls::save_png(asked.png, ls::flipud(colours * (counts < limit)(ls::ellipsis, ls::newaxis)));
  } else if (!sums_only) {
    print_picture(counts);
  }
  std::printf("%lld steps in all, %lld pixels at the limit, on %s\n", ls::sum(counts).item<long long>(),
              ls::sum(counts == limit).item<long long>(), counts.device().name().c_str());
  example::print_checksum({counts});
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {"The Mandelbrot set, by default over [-2.2, 0.8] x [-1.2, 1.2]",
                       {{"--width", &width, "Columns: 72 of text, or 1000 with --png", 1, INT32_MAX},
                        {"--height", &height, "Rows: 28 of text, or 800 with --png", 1, INT32_MAX},
                        {"--limit", &limit, "The most steps for a pixel", 1, INT32_MAX},
                        {"-x,--real", &centre_x, "The real part at the centre", -10, 10},
                        {"-y,--imag", &centre_y, "The imaginary part at the centre", -10, 10},
                        {"-z,--zoom", &zoom, "Magnification; above 100 the numbers are float64", 0.1, 1e13},
                        {"--fma", &fused, "Compute 2xy + cy with one rounding"},
                        {"--no-picture", &sums_only, "Print only the sums"}},
                       simulate,
                       /*resumable=*/false});
}
