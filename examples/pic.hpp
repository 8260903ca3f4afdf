// Electrostatic particle-in-cell in two dimensions: two beams of electrons pass through each other, among fixed ions,
// in a periodic square. A small wave is seeded along the beams, and grows. With --drift 0 it oscillates instead.
//
// Time is in 1 / (plasma frequency), and length in cells. The deposit is an exact sum, so two runs are identical; with
// --math strict, which fixes the order within the FFT, so are the runs on any two devices.
// pic.cpp runs it in one process, and mpi/pic.cpp in many.
#pragma once

#include "common.hpp"

#include <array>

namespace pic {

inline constexpr double pi = std::numbers::pi;
inline constexpr double dt = 0.1, waves = 2, seed = 1e-4;  // the box holds two waves, of that relative density
inline double drift = 0.6, thermal = 0;                    // in (plasma frequency) / (the wave's k)
inline std::int64_t per_cell = 16, grid = 128, steps = 360;

inline std::int64_t particle_count() { return 2 * per_cell * grid * grid; }

struct electrons {
  ls::array x, y, vx, vy;
};

/// A quiet start: random positions and velocities would drown the wave, so the first form a lattice, and the second
/// come from the multiples of irrational numbers. `n` has the numbers of the electrons to make.
inline electrons two_beams(const ls::array& n) {
  const double k = 2 * pi * waves / grid;
  const ls::array x = (n + 0.5) * grid / particle_count();
  const auto fraction = [&](double root) { return (n + 0.5) * ls::sqrt(root) % 1; };
  const ls::array speed = thermal / k * ls::sqrt(-2 * ls::log1p(-fraction(2))), angle = 2 * pi * fraction(3);
  const auto single = [](const ls::array& a) { return ls::astype(a, ls::float32); };
  return {single(x - seed / k * ls::sin(k * x)), single(ls::floor_divide(n, 2) % grid + 0.5),
          single((n % 2 * 2 - 1) * (drift / k) + speed * ls::cos(angle)), single(speed * ls::sin(angle))};
}

struct share {
  ls::array node, weight;
};

/// Cloud in cell: each particle is shared among the four nodes around it.
inline std::array<share, 4> shares_of(const electrons& all) {
  const ls::array left = ls::floor(all.x), bottom = ls::floor(all.y), wx = all.x - left, wy = all.y - bottom;
  const auto wrapped = [](const ls::array& node) {
    return ls::astype(ls::where(node < grid, node, node - grid), ls::int32);
  };
  const ls::array i = wrapped(left) * grid, j = wrapped(bottom), next_i = wrapped(left + 1) * grid,
                  next_j = wrapped(bottom + 1);
  return {{{i + j, (1 - wx) * (1 - wy)},
           {i + next_j, (1 - wx) * wy},
           {next_i + j, wx * (1 - wy)},
           {next_i + next_j, wx * wy}}};
}

/// What turns the density's spectrum into that of the acceleration along x and along y: -i k / k^2.
inline std::array<ls::array, 2> poisson_factors() {
  const ls::array kx = 2 * pi * ls::fft::fftfreq(grid, 1, ls::float32)(ls::all, ls::newaxis);
  const ls::array ky = 2 * pi * ls::fft::rfftfreq(grid, 1, ls::float32);
  const ls::array green = 1 / (kx * kx + ky * ky);
  green(0, 0) = 0;  // the ions cancel the mean
  return {ls::make_complex(0, -kx * green), ls::make_complex(0, -ky * green)};
}

/// One step. Returns the relative density of the seeded wave, as it was before.
template <class ScatterAdd>
ls::array advance(electrons& all, const std::array<ls::array, 2>& factors, ScatterAdd scatter_add) {
  const std::array<share, 4> shares = shares_of(all);
  const ls::array deposit = ls::zeros(grid * grid, ls::float32);
  for (const auto& [node, weight] : shares) scatter_add(deposit, node, weight);
  const ls::array spectrum = ls::fft::rfft2(ls::reshape(deposit, {grid, grid}) / (2 * per_cell) - 1);
  const ls::array ax = ls::ravel(ls::fft::irfft2(spectrum * factors[0], {grid, grid}));
  const ls::array ay = ls::ravel(ls::fft::irfft2(spectrum * factors[1], {grid, grid}));

  const auto gathered = [&](const ls::array& field) {
    const auto part = [&](int corner) { return field[shares[corner].node] * shares[corner].weight; };
    return part(0) + part(1) + part(2) + part(3);
  };
  all.vx += gathered(ax) * dt;
  all.vy += gathered(ay) * dt;
  all.x = (all.x + all.vx * dt) % grid;
  all.y = (all.y + all.vy * dt) % grid;
  return ls::real(spectrum(static_cast<int>(waves), 0)) * (2.0 / (grid * grid));
}

/// From the times at which the wave passes through zero.
inline void print_frequency(const std::vector<double>& wave) {
  std::vector<double> zeros;
  for (std::size_t n = 1; n < wave.size(); ++n)
    if (wave[n - 1] * wave[n] < 0) zeros.push_back(dt * (n + wave[n] / (wave[n - 1] - wave[n])));
  if (zeros.size() < 2) return static_cast<void>(std::puts("The run is too short to show a frequency."));
  std::printf("omega   %.5f (theory: %.5f)\n", pi * (zeros.size() - 1) / (zeros.back() - zeros.front()),
              ls::sqrt(1 + 3 * thermal * thermal));
}

/// From the stretch in which the wave has outgrown the seed's other modes, but is still linear.
inline void print_growth(const std::vector<double>& wave) {
  const auto reaching = [&](double level) {
    return std::ranges::find_if(wave, [&](double now) { return ls::abs(now) > level; });
  };
  const auto first = reaching(0.005), last = reaching(0.05);
  if (drift >= 1) return static_cast<void>(std::puts("Cold beams with a drift of 1 or more are stable for this wave."));
  if (last == wave.end() || last == first) return static_cast<void>(std::puts("The run shows no stretch of growth."));
  const double square = drift * drift;
  std::printf("growth  %.5f (theory for cold beams: %.5f)\n", ls::log(ls::abs(*last / *first)) / (dt * (last - first)),
              ls::sqrt(ls::sqrt(2 * square + 0.25) - square - 0.5));
}

/// Keeps the steps that are done, and makes room for the rest.
inline ls::array with_room(const ls::array& wave, std::int64_t done) {
  return ls::concatenate({wave[ls::slice{0, done}], ls::zeros(std::max<std::int64_t>(steps - done, 0), ls::float32)});
}

inline void print_wave(const ls::array& wave) {
  (drift == 0 ? print_frequency : print_growth)(ls::to_vector<double>(wave));
}

inline std::string title() {
  return std::to_string(particle_count()) + " electrons, " + std::to_string(steps) + " steps";
}

/// Phase space: x to the right, and vx upwards. It bins -vx and x.
inline std::vector<ls::binning> phase_space_bins(const ls::array& fastest) {
  const double limit = 1.05 * fastest.item<double>();
  return {{.count = 400, .range = {{-limit, limit}}}, {.count = 800}};
}

inline void draw(const std::string& file, const ls::array& counts) {
  ls::save_image(file, ls::sqrt(ls::ndimage::gaussian_filter(counts, 0.7)), {.colormap = "magma"});
}

inline example::program program(void (*simulate)(const example::request&)) {
  return {"The two-stream instability, by electrostatic particle-in-cell",
          {{"-n,--per-cell", &per_cell, "Electrons of each beam in a cell", 1, 1e6},
           {"-g,--grid", &grid, "Cells along an edge", 8, 32768},
           example::steps_option(steps, "How many steps; a plasma period takes 63"),
           {"--drift", &drift, "Each beam's speed, times k / (plasma frequency); 0 for one plasma", 0, 10},
           {"--thermal", &thermal, "The thermal speed, in the same unit", 0, 10}},
          simulate};
}

}  // namespace pic
