// Hot tiles cool on a square plate whose edges are held at 0: du/dt = d2u/dx2 + d2u/dy2, on the unit square.
// The step is written with slices, in a plain loop.
#include "common.hpp"

namespace {

constexpr double pi = std::numbers::pi;
double courant = 0.2;  // dt / h^2
std::int64_t size = 1024, steps = 2000;

const ls::slice inner{1, -1}, before{0, -2}, after{2, ls::end};

/// 16 x 16 tiles, most of them cool and a few hot.
ls::array tiled_plate() {
  const ls::array warmth = ls::pow(ls::random::default_rng(3).random({16, 16}, ls::float32), 3);
  const ls::array tile = ls::floor_divide(16 * ls::arange(size - 2), size - 2);
  return ls::pad(warmth(tile(ls::all, ls::newaxis), tile), 1);
}

/// How much of the slowest mode, sin(pi x) sin(pi y), there is in `u`. Whatever the rest does, it decays alone.
double mode_amplitude(const ls::array& u) {
  const ls::array wave = ls::sin(pi * ls::linspace(0, 1, size));
  return ls::sum(u * wave * wave(ls::all, ls::newaxis)).item<double>();
}

void simulate(const example::request& asked) {
  example::announce(std::to_string(size) + " x " + std::to_string(size) + " points, " + std::to_string(steps) +
                    " steps");
  ls::array u = tiled_plate();
  const double amplitude_at_start = mode_amplitude(u);

  ls::checkpoint run{asked.checkpoint, {{"u", u}}, asked.saving};
  const std::int64_t remaining = steps - run.step();
  example::stopwatch watch;
  ls::progress bar{steps, "heat"};
  for (const auto step : run.steps(steps)) {
    u(inner, inner) +=
        courant * (u(after, inner) + u(before, inner) + u(inner, after) + u(inner, before) - 4 * u(inner, inner));
    bar.update(step + 1);
  }
  watch.stop();
  bar.finish();

  const double h = 1.0 / (size - 1), time = steps * courant * h * h;
  std::printf("time    %.6g\n", time);
  if (const double left = mode_amplitude(u) / amplitude_at_start; left > 1e-30)
    std::printf("decay   %.6g for the slowest sine mode (theory: %.6g)\n", -ls::log(left) / time, 2 * pi * pi);
  else
    std::puts("The plate is too cold for float32 to show its decay.");
  example::print_checksum({u});
  watch.print_speed(1.0 * size * size * remaining, "point steps");
  if (!asked.png.empty()) ls::save_image(asked.png, u, {.colormap = "inferno"});
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {"Heat in a square plate, by explicit steps",
                       {{"-n,--size", &size, "Points along an edge", 3, 1e7},
                        example::steps_option(steps, "How many steps"),
                        {"--courant", &courant, "The time step over h^2; above 0.25 it would be unstable", 1e-3, 0.25}},
                       simulate});
}
