// The potential of a few line charges in the unit square: -(d2u/dx2 + d2u/dy2) = rho, with u given on the edges.
//
// Jacobi's iteration would need about n^2 sweeps. Each sweep here also takes in the one before the last (Richardson's
// second-order method), and then about n are enough.
#include "common.hpp"

namespace {

constexpr double core = 0.05;  // the radius of a charge
constexpr struct {
  double x, y, charge;
} charges[] = {{0.3, 0.35, 1}, {0.68, 0.72, 1}, {0.72, 0.3, -1.2}, {0.25, 0.7, -0.8}};
std::int64_t cells = 512;

const ls::slice inner{1, -1}, before{0, -2}, after{2, ls::end};

struct problem {
  ls::array rho, exact;
};

/// Charges whose potential is known, on (n + 1) x (n + 1) points.
problem soft_charges(std::int64_t n) {
  const ls::array x = ls::linspace(0, 1, n + 1), y = x(ls::all, ls::newaxis);
  problem all{ls::zeros({n + 1, n + 1}), ls::zeros({n + 1, n + 1})};
  for (const auto& each : charges) {
    const ls::array distance_squared = ls::square(x - each.x) + ls::square(y - each.y) + core * core;
    all.rho += each.charge * 2 * core * core / ls::square(distance_squared);
    all.exact -= each.charge * ls::log(distance_squared) / 2;
  }
  return all;
}

/// The iteration's error falls by about exp(-pi / n) in a sweep. That leaves it far below the error of the grid.
std::int64_t sweeps_for(std::int64_t n) { return 8 * n; }

struct solution {
  ls::array u;
  double error;  ///< the largest at any point
  std::int64_t sweeps_made;
};

solution solve(std::int64_t n, const example::request& asked) {
  const auto [rho, exact] = soft_charges(n);
  const ls::array source = rho(inner, inner) / (1.0 * n * n);
  const double omega = 2 / (1 + ls::sin(std::numbers::pi / n));
  ls::array u = ls::copy(exact);
  u(inner, inner) = 0;
  ls::array older = ls::copy(u);

  ls::checkpoint run{asked.checkpoint, {{"u", u}, {"older", older}}, asked.saving};
  const std::int64_t remaining = sweeps_for(n) - run.step();
  ls::progress bar{sweeps_for(n), "poisson " + std::to_string(n)};
  for (const auto sweep : run.steps(sweeps_for(n))) {
    older(inner, inner) +=
        omega * (0.25 * (u(after, inner) + u(before, inner) + u(inner, after) + u(inner, before) + source) -
                 older(inner, inner));
    std::swap(u, older);
    bar.update(sweep + 1);
  }
  bar.finish();
  return {u, ls::max(ls::abs(u - exact)).item<double>(), remaining};
}

/// The potential in colour, with its contours as dark lines of even width.
void draw(const std::string& file, const ls::array& u) {
  const double top = ls::max(ls::abs(u)).item<double>();
  const ls::array level = u * (12 / top), slope = ls::hypot(ls::gradient(level, 0), ls::gradient(level, 1));
  const ls::array shade = ls::clip(0.5 + 0.5 * ls::abs(level - ls::rint(level)) / (slope + 1e-9), 0, 1);
  const ls::array colours = ls::colorize(u, {.colormap = "blue_red", .low = -top, .high = top});
  ls::save_png(file, ls::flipud(ls::astype(colours * shade(ls::ellipsis, ls::newaxis), ls::uint8)));
}

void simulate(const example::request& asked) {
  example::announce(std::to_string(cells) + " x " + std::to_string(cells) + " cells");
  const std::int64_t fewer = cells / 2;
  const double coarse_error = solve(fewer, {}).error;
  example::stopwatch watch;
  const solution fine = solve(cells, asked);
  watch.stop();

  std::printf("error   %.4g, and %.4g with half as many cells along an edge\n", fine.error, coarse_error);
  std::printf("order   %.4f (theory: 2)\n", ls::log(coarse_error / fine.error) / ls::log(1.0 * cells / fewer));
  example::print_checksum({fine.u});
  watch.print_speed(1.0 * cells * cells * fine.sweeps_made, "point sweeps");
  if (!asked.png.empty()) draw(asked.png, fine.u);
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {"Poisson's equation in a square, by relaxation",
                       {{"-n,--size", &cells, "Cells along an edge", 4, 1e7}},
                       simulate});
}
