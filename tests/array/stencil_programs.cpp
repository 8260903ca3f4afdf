#include "array/stencil_programs.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <numeric>
#include <random>

namespace lockstep::testing {
namespace {

using arrays = std::vector<array>;
using extents = std::vector<std::int64_t>;

const slice inner{1, -1}, before{0, -2}, after{2, end}, head{0, -1}, tail{1, end};

array laplacian(const array& u) {
  return u(after, inner) + u(before, inner) + u(inner, after) + u(inner, before) - 4 * u(inner, inner);
}

array periodic_laplacian(const array& u) {
  return roll(u, {1}, {0}) + roll(u, {-1}, {0}) + roll(u, {1}, {1}) + roll(u, {-1}, {1}) - 4 * u;
}

arrays heat(const extents& n, int steps) {
  const array u = noise(n);
  for (int step = 0; step < steps; ++step) u(inner, inner) += 0.2 * laplacian(u);
  return {u};
}

arrays heat_in_a_rod(const extents& n, int steps) {
  const array u = noise(n, float64);
  for (int step = 0; step < steps; ++step) u[inner] += 0.4 * (u[after] - 2 * u[inner] + u[before]);
  return {u};
}

arrays heat_in_a_cube(const extents& n, int steps) {
  const array u = noise(n);
  for (int step = 0; step < steps; ++step)
    u(inner, inner, inner) +=
        0.1 * (u(after, inner, inner) + u(before, inner, inner) + u(inner, after, inner) + u(inner, before, inner) +
               u(inner, inner, after) + u(inner, inner, before) - 6 * u(inner, inner, inner));
  return {u};
}

arrays nine_points_with_swapped_buffers(const extents& n, int steps) {
  array u = noise(n, float64), next = noise(n, float64, 2);
  for (int step = 0; step < steps; ++step) {
    next(inner, inner) = 0.2 * (u(after, inner) + u(before, inner) + u(inner, after) + u(inner, before)) +
                         0.05 * (u(after, after) + u(after, before) + u(before, after) + u(before, before));
    std::swap(u, next);
  }
  return {u, next};
}

arrays poisson_with_a_copy(const extents& n, int steps) {
  const array p = noise(n), source = noise(n, float32, 2);
  for (int step = 0; step < steps; ++step) {
    const array old = copy(p);
    p(inner, inner) =
        (old(inner, after) + old(inner, before) + old(after, inner) + old(before, inner) - source(inner, inner)) / 4;
    p(all, -1) = 0;
    p(0, all) = p(1, all);
    p(all, 0) = p(all, 1);
    p(-1, all) = p(-2, all);
  }
  return {p};
}

arrays conductivity_and_a_mask(const extents& n, int steps) {
  const array u = noise(n), k = noise(n, float32, 2), fixed = eval(noise(n, float32, 3) < 0.1);
  for (int step = 0; step < steps; ++step) {
    const array across = (k(inner, tail) + k(inner, head)) * (u(inner, tail) - u(inner, head)),
                down = (k(tail, inner) + k(head, inner)) * (u(tail, inner) - u(head, inner));
    const array change = across(all, tail) - across(all, head) + down(tail, all) - down(head, all);
    u(inner, inner) = where(fixed(inner, inner), 1, u(inner, inner) + 0.1 * change);
  }
  return {u};
}

arrays wave_with_a_point_source(const extents& n, int steps) {
  array now = noise(n), past = noise(n, float32, 2);
  for (int step = 0; step < steps; ++step) {
    const array next = zeros_like(now);
    next(inner, inner) = 2 * now(inner, inner) - past(inner, inner) + 0.25 * laplacian(now);
    next(n[0] / 2, n[1] / 3) += std::sin(0.3 * step);
    past = now;
    now = next;
  }
  return {now, past};
}

arrays fourth_order_wave(const extents& n, int steps) {
  const array u = noise(n), v = noise(n, float32, 2), speed = noise({n[0], 1}, float32, 3);
  const auto at = [](int shift) { return shift == 2 ? slice{4, end} : slice{2 + shift, shift - 2}; };
  for (int step = 0; step < steps; ++step) {
    array sum = -60 * u(at(0), at(0));
    for (const int by : {-1, 1}) sum = sum + 16 * (u(at(by), at(0)) + u(at(0), at(by)));
    for (const int by : {-2, 2}) sum = sum - (u(at(by), at(0)) + u(at(0), at(by)));
    v(at(0), at(0)) += 0.01 * speed[at(0)] * sum;
    u += v;
  }
  return {u, v};
}

arrays gray_scott(const extents& n, int steps) {
  const array u = noise(n), v = noise(n, float32, 2);
  for (int step = 0; step < steps; ++step) {
    const array reaction = u * v * v, spread_u = periodic_laplacian(u), spread_v = periodic_laplacian(v);
    u += 0.16 * spread_u - reaction + 0.035 * (1 - u);
    v += 0.08 * spread_v + reaction - 0.1 * v;
  }
  return {u, v};
}

arrays ghost_cells(const extents& n, int steps) {
  const array u = noise(n);
  for (int step = 0; step < steps; ++step) {
    u(0, all) = u(-2, all);
    u(-1, all) = u(1, all);
    u(all, 0) = u(all, -2);
    u(all, -1) = u(all, 1);
    u(inner, inner) += 0.2 * laplacian(u);
  }
  return {u};
}

arrays maxwell(const extents& n, int steps) {
  const array ez = noise(n), hx = noise({n[0], n[1] - 1}, float32, 2), hy = noise({n[0] - 1, n[1]}, float32, 3);
  for (int step = 0; step < steps; ++step) {
    hx -= 0.5 * (ez(all, tail) - ez(all, head));
    hy += 0.5 * (ez(tail, all) - ez(head, all));
    ez(inner, inner) += 0.5 * (hy(tail, inner) - hy(head, inner) - hx(inner, tail) + hx(inner, head));
    ez(n[0] / 2, n[1] / 2) = std::exp(-0.01 * (step - 9) * (step - 9));
  }
  return {ez, hx, hy};
}

arrays receivers(const extents& n, int steps) {
  const array u = noise(n), v = noise(n, float32, 2), wavelet = noise({steps}, float32, 3);
  const array surface = noise({steps, n[1]}), probes = noise({2, steps});
  for (int step = 0; step < steps; ++step) {
    v(inner, inner) += 0.2 * laplacian(u);
    v(n[0] / 3, n[1] / 2) += wavelet[step];
    u += v;
    surface[step] = u[2];
    probes(0, step) = u(n[0] / 2, n[1] / 2);
    probes(1, step) = square(v(-5, 7)) + square(v(-5, 8));
  }
  return {u, v, surface, probes};
}

arrays burgers(const extents& n, int steps) {
  array u = noise(n);
  for (int step = 0; step < steps; ++step) {
    const array flux = u * u / 2, half = (u + roll(u, {-1})) / 2 - 0.2 * (roll(flux, {-1}) - flux);
    u = u - 0.2 * (half * half - roll(half * half, {1}));
  }
  return {u};
}

arrays schroedinger(const extents& n, int steps) {
  const array psi = noise(n, complex64), potential = noise(n, float32, 2);
  for (int step = 0; step < steps; ++step)
    psi(inner, inner) += std::complex{0.0, 0.05} * (laplacian(psi) - potential(inner, inner) * psi(inner, inner));
  return {psi};
}

arrays life(const extents& n, int steps) {
  array alive = eval(astype(noise(n) < 0.4, uint8));
  for (int step = 0; step < steps; ++step) {
    const array column = alive + roll(alive, {1}, {0}) + roll(alive, {-1}, {0});
    const array around = column + roll(column, {1}, {1}) + roll(column, {-1}, {1}) - alive;
    alive = astype((around == 3) | ((around == 2) & (alive == 1)), uint8);
  }
  return {alive};
}

arrays advection_in_a_periodic_box(const extents& n, int steps) {
  array q = noise(n);
  for (int step = 0; step < steps; ++step)
    q = q - 0.2 * (q - roll(q, {1}, {0})) - 0.1 * (q - roll(q, {1}, {1})) + 0.3 * (roll(q, {-1}, {2}) - q);
  return {q};
}

arrays padded_edges(const extents& n, int steps) {
  const array u = noise(n), v = noise(n, float32, 2);
  for (int step = 0; step < steps; ++step) {
    u += 0.2 * laplacian(pad(u, 1, pad_mode::edge)) + 0.01 * v;
    v += 0.1 * laplacian(pad(v, 1));
  }
  return {u, v};
}

arrays filters(const extents& n, int steps) {
  const array weights = asarray({{0.05F, 0.2F, 0.05F}, {0.2F, -1.0F, 0.2F}, {0.05F, 0.2F, 0.05F}});
  const array u = noise(n);
  for (int step = 0; step < steps; ++step)
    u += 0.1 * ndimage::laplace(u) + 0.2 * ndimage::convolve(u, weights, {.mode = ndimage::boundary::wrap});
  return {u};
}

arrays gradients(const extents& n, int steps) {
  const array u = noise(n);
  for (int step = 0; step < steps; ++step) u -= 0.05 * u * (gradient(u, 0) + gradient(u, 1));
  return {u};
}

arrays lattice_boltzmann(const extents& n, int steps) {
  constexpr std::array<std::array<int, 2>, 5> velocities{{{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  const array f = noise({5, n[0], n[1]}), weights = reshape(asarray(std::vector{2.F, 1.F, 1.F, 1.F, 1.F}), {5, 1, 1});
  for (int step = 0; step < steps; ++step) {
    f += (weights * sum(f, 0) / 6 - f) * 0.8;
    for (int k = 1; k < 5; ++k) f[k] = roll(f[k], {velocities[k][0], velocities[k][1]}, {0, 1});
  }
  return {f};
}

arrays spins_with_components_last(const extents& n, int steps) {
  const array m = noise({n[0], 3}), probe = noise({steps, 3});
  for (int step = 0; step < steps; ++step) {
    m += 0.05 * cross(m, roll(m, {1}, {0}) + pad(m, {{0, 1}, {0, 0}}, pad_mode::edge)[tail]);
    probe[step] = m[50];
  }
  return {m, probe};
}

arrays two_rods(const extents& n, int steps) {
  const array u = noise(n), v = noise({n[0] / 3}, float32, 2);
  for (int step = 0; step < steps; ++step)
    for (const array* each : {&u, &v}) (*each)[inner] = ((*each)[after] + (*each)[before]) / 2;
  return {u, v};
}

}  // namespace

array noise(const extents& of, dtype type, unsigned seed) {
  std::minstd_rand bits{seed};
  const auto made = [&]<class T>(T) {
    std::vector<T> values(std::accumulate(of.begin(), of.end(), std::int64_t{1}, std::multiplies{}));
    for (T& each : values) each = static_cast<T>(static_cast<float>(bits() % 4096) / 4096);
    return asarray(values, of);
  };
  return type == float64 ? made(0.0) : type == complex64 ? made(std::complex<float>{}) : made(0.0F);
}

std::span<const stencil_program> stencil_programs() {
  static constexpr auto all = std::to_array<stencil_program>({
      {"Heat", 2, heat},
      {"HeatInARod", 1, heat_in_a_rod},
      {"HeatInACube", 3, heat_in_a_cube},
      {"NinePointsWithSwappedBuffers", 2, nine_points_with_swapped_buffers},
      {"PoissonWithACopy", 2, poisson_with_a_copy},
      {"ConductivityAndAMask", 2, conductivity_and_a_mask},
      {"WaveWithAPointSource", 2, wave_with_a_point_source},
      {"FourthOrderWave", 2, fourth_order_wave},
      {"GrayScott", 2, gray_scott},
      {"GhostCells", 2, ghost_cells},
      {"Maxwell", 2, maxwell},
      {"Receivers", 2, receivers},
      {"Burgers", 1, burgers},
      {"Schroedinger", 2, schroedinger},
      {"Life", 2, life},
      {"PaddedEdges", 2, padded_edges},
      {"Filters", 2, filters},
      {"Gradients", 2, gradients},
      {"AdvectionInAPeriodicBox", 3, advection_in_a_periodic_box},
      {"LatticeBoltzmann", 2, lattice_boltzmann},
      {"SpinsWithComponentsLast", 1, spins_with_components_last},
      {"TwoRods", 1, two_rods},
  });
  return all;
}

}  // namespace lockstep::testing
