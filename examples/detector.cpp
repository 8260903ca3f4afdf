// From the raw frames of an X-ray camera to a spectrum: dark and flat correction, hot pixels, a filter, a threshold.
// The camera is simulated, and looks at iron-55, so the hits that it should find are known. Signals are in eV.
#include "common.hpp"

namespace {

namespace filters = ls::ndimage;

constexpr double k_alpha = 5895, k_beta = 6490, k_beta_share = 0.12;  // manganese's lines
constexpr int spot = 5;                                               // a hit's charge stays within 5 x 5 pixels
constexpr int calibration_frames = 32;
const ls::binning spectrum_bins{.count = 400, .range = {{0, 8000}}};
double noise = 15, threshold = 300;
std::int64_t size = 512, hits = 50, steps = 400;
std::string spectrum_file;

/// Each pixel has an offset and a gain of its own, and one in a thousand is hot: it flickers.
struct camera {
  ls::random::generator rng = ls::random::default_rng(42);
  ls::array offset = rng.normal(2000, 200, {size, size}, ls::float32) + rng.normal(0, 400, size, ls::float32);
  ls::array gain = rng.uniform(0.8, 1.2, {size, size}, ls::float32);
  ls::array hot = rng.random({size, size}, ls::float32) < 1e-3;

  [[nodiscard]] ls::array read(ls::operand signal) const {
    const ls::array jitter = rng.standard_normal({size, size}, ls::float32) * noise;
    return ls::astype(offset + gain * signal + ls::where(hot, 5000 + 100 * jitter, jitter), ls::uint16);
  }

  /// A frame with hits at these pixels.
  [[nodiscard]] ls::array expose(const ls::array& rows, const ls::array& columns) const {
    const ls::array charge = ls::zeros({size, size}, ls::float32);
    ls::scatter_add(charge, {rows, columns}, ls::where(rng.random(hits) < k_beta_share, k_beta, k_alpha));
    return read(filters::gaussian_filter(charge, 0.6, 0, {}, {.radius = spot / 2}));
  }
};

struct calibration {
  ls::array dark, flat, hot;
};

/// From frames in the dark, and frames in even light.
calibration calibrate(const ls::array& darks, const ls::array& flats) {
  const ls::array dark = ls::mean(darks, 0), lit = ls::mean(flats, 0) - dark, spread = ls::stddev(darks, 0);
  return {dark, lit / ls::mean(lit), spread > 5 * ls::median(spread)};
}

ls::array corrected(const ls::array& raw, const calibration& known) {
  const ls::array signal = (raw - known.dark) / known.flat;
  return ls::where(known.hot, filters::median_filter(signal, 3), signal);
}

/// Whether a hit has its centre at each pixel: a peak of the smoothed frame that stands above the threshold.
ls::array find_hits(const ls::array& signal) {
  const ls::array smooth = filters::gaussian_filter(signal, 0.8);
  return (smooth > threshold) & (smooth == filters::maximum_filter(smooth, 3));
}

/// Above: a corner of a frame, raw and corrected. Below: the spectrum from 4 to 8 keV, on a scale of square roots.
void draw(const std::string& file, const ls::array& raw, const ls::array& signal, const ls::array& spectrum) {
  const auto panel = [](const ls::array& frame) {
    const ls::array pixel = ls::floor_divide(ls::arange(400) * std::min<std::int64_t>(size, 100), 400);
    const ls::array corner = ls::maximum(ls::astype(frame(pixel(ls::all, ls::newaxis), pixel), ls::float64), 0);
    return corner / ls::max(corner);
  };
  const ls::array bars = ls::sqrt(ls::repeat(spectrum[ls::slice{200, ls::end}], 4) / (ls::max(spectrum) + 1));
  const ls::array height = ls::linspace(1.1, 0, 160)(ls::all, ls::newaxis);
  const ls::array chart = ls::where(height <= bars, 0.5 + height / 2, 0.08);
  ls::save_image(file, ls::vstack({ls::hstack({panel(raw), ls::sqrt(panel(signal))}), chart}), {.colormap = "magma"});
}

void simulate(const example::request& asked) {
  example::announce(std::to_string(steps) + " frames of " + std::to_string(size) + " x " + std::to_string(size));
  const camera sensor;
  const auto frames_of = [&](double light) {
    const ls::array frames = ls::empty({calibration_frames, size, size}, ls::float32);
    for (int n = 0; n < calibration_frames; ++n) frames[n] = sensor.read(light);
    return frames;
  };
  const calibration known = calibrate(frames_of(0), frames_of(20'000));
  const auto places = [&] { return sensor.rng.integers(spot / 2, size - spot / 2, hits); };
  ls::array spectrum = ls::zeros(spectrum_bins.count, ls::int64), found = ls::zeros({}, ls::int64);
  ls::array ghosts = ls::zeros({}, ls::int64);

  ls::checkpoint run{asked.checkpoint,
                     {{"spectrum", spectrum}, {"found", found}, {"ghosts", ghosts}, {"rng", sensor.rng}},
                     asked.saving};
  const std::int64_t remaining = steps - run.step();
  example::stopwatch watch;
  ls::progress bar{steps, "detector"};
  for (const auto frame : run.steps(steps)) {
    const ls::array rows = places(), columns = places();
    const ls::array signal = corrected(sensor.expose(rows, columns), known), peaks = find_hits(signal);
    const ls::array energy = filters::uniform_filter(signal, spot) * (spot * spot);
    spectrum += ls::histogram(ls::where(peaks, energy, -1), spectrum_bins).counts;

    // A planted hit is found if a peak lies within one pixel of it. A peak with no such hit is a ghost.
    const ls::array planted = ls::zeros({size, size}, ls::bool_);
    planted(rows, columns) = true;
    found += ls::sum(filters::maximum_filter(peaks, 3)(rows, columns));
    ghosts += ls::sum(peaks & !filters::maximum_filter(planted, 3));
    bar.update(frame + 1);
  }
  watch.stop();
  bar.finish();

  const ls::array centres =
      (ls::arange(spectrum_bins.count) + 0.5) * (spectrum_bins.range->second / spectrum_bins.count);
  const auto line_near = [&](double expected) {
    return ls::average(centres, spectrum * (ls::abs(centres - expected) < (k_beta - k_alpha) / 2)).first.item<double>();
  };
  std::printf("hot     %lld pixels (planted: %lld)\n", ls::sum(known.hot).item<long long>(),
              ls::sum(sensor.hot).item<long long>());
  std::printf("found   %lld hits (planted: %lld)\n", found.item<long long>(), static_cast<long long>(hits) * steps);
  std::printf("ghosts  %lld\n", ghosts.item<long long>());
  std::printf("K alpha %.0f eV (planted: %.0f)\n", line_near(k_alpha), k_alpha);
  std::printf("K beta  %.0f eV (planted: %.0f)\n", line_near(k_beta), k_beta);
  example::print_checksum({spectrum, known.dark, known.flat});
  watch.print_speed(remaining, "frames");
  if (!spectrum_file.empty())
    ls::write_table(spectrum_file, ls::column_stack({centres, spectrum}), {.names = {"eV", "hits"}});
  if (!asked.png.empty()) {
    const ls::array rows = places(), raw = sensor.expose(rows, places());
    draw(asked.png, raw, corrected(raw, known), spectrum);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {"A spectrum from the frames of an X-ray camera",
                       {{"-n,--size", &size, "Pixels along an edge", 8, 1e6},
                        example::steps_option(steps, "How many frames"),
                        {"--hits", &hits, "Photons in each frame", 1, 1e9},
                        {"--noise", &noise, "A pixel's read noise, in eV", 1, 1e3},
                        {"--threshold", &threshold, "The least height of a smoothed hit, in eV", 0, 1e5},
                        {"--spectrum", &spectrum_file, "Save the spectrum as a table in this file", 0, 0, false}},
                       simulate});
}
