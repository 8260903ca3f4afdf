// Hot tiles cool on a square plate whose edges are held at 0: du/dt = d2u/dx2 + d2u/dy2, on the unit square.
// heat.cpp runs it in one process, and mpi/heat.cpp in many.
#pragma once

#include "common.hpp"

namespace heat {

inline constexpr double pi = std::numbers::pi;
inline double courant = 0.2;  // dt / h^2
inline std::int64_t size = 1024, steps = 2000;

inline const ls::slice inner{1, -1}, before{0, -2}, after{2, ls::end};

/// These rows of 16 x 16 tiles, most of them cool and a few hot.
inline ls::array tiled_plate(const ls::array& rows) {
  const ls::array warmth = ls::pow(ls::random::default_rng(3).random({16, 16}, ls::float32), 3);
  const ls::array i = rows(ls::all, ls::newaxis), j = ls::arange(size);
  const auto tile = [](const ls::array& k) { return ls::clip(ls::floor_divide(16 * (k - 1), size - 2), 0, 15); };
  return ls::where((i > 0) & (i < size - 1) & (j > 0) & (j < size - 1), warmth(tile(i), tile(j)), 0);
}

inline void advance(const ls::array& u) {
  u(inner, inner) +=
      courant * (u(after, inner) + u(before, inner) + u(inner, after) + u(inner, before) - 4 * u(inner, inner));
}

/// Its sum is how much of the slowest mode, sin(pi x) sin(pi y), there is. Whatever the rest does, that decays alone.
inline ls::array times_slowest_mode(const ls::array& u, const ls::array& rows) {
  const ls::array wave = ls::sin(pi * ls::linspace(0, 1, size));
  return u * wave * wave(rows, ls::newaxis);
}

inline void print_decay(double share_left) {
  const double h = 1.0 / (size - 1), time = steps * courant * h * h;
  std::printf("time    %.6g\n", time);
  if (share_left > 1e-30)
    std::printf("decay   %.6g for the slowest sine mode (theory: %.6g)\n", -ls::log(share_left) / time, 2 * pi * pi);
  else
    std::puts("The plate is too cold for float32 to show its decay.");
}

inline void draw(const std::string& file, const ls::array& u) { ls::save_image(file, u, {.colormap = "inferno"}); }

inline std::string title() {
  return std::to_string(size) + " x " + std::to_string(size) + " points, " + std::to_string(steps) + " steps";
}

inline example::program program(void (*simulate)(const example::request&)) {
  return {"Heat in a square plate, by explicit steps",
          {{"-n,--size", &size, "Points along an edge", 3, 1e7},
           example::steps_option(steps, "How many steps"),
           {"--courant", &courant, "The time step over h^2; above 0.25 it would be unstable", 1e-3, 0.25}},
          simulate};
}

}  // namespace heat
