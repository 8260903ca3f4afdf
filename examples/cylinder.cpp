// Flow past a cylinder, by the lattice Boltzmann method with nine velocities (D2Q9).
//
// Above a Reynolds number of about 47 the wake sheds vortices from each side in turn. Their frequency f gives the
// Strouhal number, f D / U. Lengths are in cells, and times in steps.
#include "common.hpp"

namespace {

constexpr double speed = 0.1;  // of the oncoming flow, well below that of sound
constexpr int cx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constexpr double weight[] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};
std::int64_t diameter = 20, steps = 0;
double reynolds = 100;

/// The populations of a gas at rest in a frame that moves at (ux, uy), along a new last axis.
ls::array equilibrium(const ls::array& density, const ls::array& ux, const ls::array& uy) {
  const ls::array at_rest = 1 - 1.5 * (ux * ux + uy * uy);
  std::vector<ls::array> populations;
  for (int k = 0; k < 9; ++k) {
    const ls::array along = cx[k] * ux + cy[k] * uy;
    populations.push_back(weight[k] * density * (at_rest + along * (3 + 4.5 * along)));
  }
  return ls::stack(populations, -1);
}

struct flow {
  ls::array density, ux, uy;
};

flow moments_of(const ls::array& f) {
  const auto of = [&](int k) { return f(ls::ellipsis, k); };
  const ls::array density = ls::sum(f, -1);
  return {density, (of(1) + of(5) + of(8) - of(3) - of(6) - of(7)) / density,
          (of(2) + of(5) + of(6) - of(4) - of(7) - of(8)) / density};
}

/// From the first and the last time at which the signal rises through its mean. 0 if it does not oscillate.
double frequency_of(const ls::array& signal) {
  const ls::array is_high = signal > ls::mean(signal);
  const ls::array rises = ls::flatnonzero(is_high(ls::slice{1, ls::end}) & ~is_high(ls::slice{0, -1}));
  if (rises.size() < 2 || ls::ptp(signal).item<double>() < 0.1 * speed) return 0;
  return static_cast<double>(rises.size() - 1) / (rises[-1] - rises[0]).item<double>();
}

void draw(const std::string& file, const flow& now, const ls::array& solid) {
  const ls::array vorticity = ls::gradient(now.uy, 1) - ls::gradient(now.ux, 0);
  const double top = 2 * speed / static_cast<double>(diameter);
  const ls::array colours = ls::colorize(vorticity, {.colormap = "blue_red", .low = -top, .high = top});
  colours[solid] = 64;
  ls::save_png(file, ls::flipud(colours));
}

void simulate(const example::request& asked) {
  const std::int64_t rows = 10 * diameter, columns = 26 * diameter;
  if (steps == 0) steps = 800 * diameter;
  example::announce(std::to_string(columns) + " x " + std::to_string(rows) + " cells, " + std::to_string(steps) +
                    " steps");
  const auto size = static_cast<double>(diameter);
  const ls::array x = ls::arange(columns) / size - 7, y = (ls::arange(rows)(ls::all, ls::newaxis) + 0.5) / size - 5;
  const ls::array solid = x * x + y * y < 0.25;
  // The lattice is periodic, so the first column is both where the flow comes in and where it leaves.
  const ls::array inlet = ls::copy(ls::broadcast_to(ls::arange(columns) == 0, {rows, columns}));
  const ls::array oncoming = equilibrium(ls::ones({}), ls::full({}, speed), ls::zeros({}));
  const ls::array opposite = ls::asarray({0, 3, 4, 1, 2, 7, 8, 5, 6});
  const double viscosity = speed * size / reynolds, rate = 1 / (3 * viscosity + 0.5);

  // A puff across the wake breaks the symmetry.
  const ls::array puff = 0.5 * speed * ls::exp(-(x - 1.5) * (x - 1.5) - y * y);
  const ls::array f = equilibrium(ls::ones({}), ls::full_like(puff, speed), puff), sway = ls::zeros(steps);

  example::stopwatch watch;
  ls::progress bar{steps, "cylinder"};
  for (std::int64_t step = 0; step < steps; ++step) {
    for (int k = 0; k < 9; ++k) f(ls::ellipsis, k) = ls::roll(f(ls::ellipsis, k), {cy[k], cx[k]}, {0, 1});
    const ls::array reflected = f[solid](ls::all, opposite);
    const flow now = moments_of(f);
    f += rate * (equilibrium(now.density, now.ux, now.uy) - f);
    f[solid] = reflected;
    f[inlet] = oncoming;
    sway[step] = now.uy(rows / 2, 10 * diameter);
    bar.update(step + 1);
  }
  watch.stop();
  bar.finish();

  const double strouhal = frequency_of(sway(ls::slice{steps / 2, ls::end})) * size / speed;
  std::printf("strouhal %.4f (in open flow: 0.164 at a Reynolds number of 100, and no shedding below 47)\n", strouhal);
  example::print_checksum({f});
  watch.print_speed(1.0 * rows * columns * steps, "cell steps");
  if (!asked.png.empty()) draw(asked.png, moments_of(f), solid);
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {"Vortices behind a cylinder, by the lattice Boltzmann method",
                       {{"-n,--diameter", &diameter, "Cells across the cylinder", 4, 1e5},
                        {"--reynolds", &reynolds, "The Reynolds number; a larger one needs more cells", 1, 1e6},
                        {"-s,--steps", &steps, "Time steps; 0 for 800 times the diameter", 0, 1e9}},
                       simulate,
                       false});
}
