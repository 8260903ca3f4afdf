// A cloud of electrons in crossed electric and magnetic fields, pushed by the Boris scheme.
// boris.cpp runs it in one process, and mpi/boris.cpp in many.
#pragma once

#include "common.hpp"

namespace boris {

inline constexpr double charge = -1.602e-19, mass = 9.109e-31;  // C, kg
inline constexpr double dt = 1e-11;                             // s
inline double e_field = 1e3, b_field = 1e-2;                    // V/m along x, T along z
inline std::int64_t particles = 5'000'000, steps = 2000;

struct cloud {
  ls::array x, y, vx, vy;
};

inline ls::random::generator seeded() { return ls::random::default_rng(42); }

inline cloud thermal_cloud(std::int64_t count, const ls::random::generator& rng = seeded()) {
  const auto spread = [&](double width) { return rng.standard_normal(count, ls::float32) * width; };
  return {spread(1e-3), spread(1e-3), spread(1e5), spread(1e5)};
}

/// One step: half a kick, a rotation, half a kick, and a drift.
inline void push(cloud& electrons) {
  auto& [x, y, vx, vy] = electrons;
  const double half = charge * dt / (2 * mass), t = half * b_field, s = 2 * t / (1 + t * t);
  vx += half * e_field;
  const ls::array px = vx + vy * t, py = vy - vx * t;
  vx = vx + py * s + half * e_field;
  vy = vy - px * s;
  x += vx * dt;
  y += vy * dt;
}

/// The mean velocity along y of an electron that starts at rest: the E x B drift, less the unfinished gyration.
inline double expected_drift() {
  const double turn = ls::atan(charge * b_field * dt / (2 * mass));  // half of a step's angle
  return -e_field / b_field * (1 - ls::sin(steps * turn) * ls::cos((steps + 1.0) * turn) / (steps * ls::sin(turn)));
}

/// Compiles the kernels, so that the time that is printed is that of the simulation.
inline void rehearse(std::int64_t count) {
  cloud electrons = thermal_cloud(count);
  ls::synchronize();
  for (int step = 0; step < std::min<std::int64_t>(steps, 50); ++step) push(electrons);
  ls::synchronize();
}

inline void print_means(const ls::array& y, const ls::array& speed_squared) {
  std::printf("drift   %.9g m/s (theory: %.6g)\n", y.item<double>() / (steps * dt), expected_drift());
  std::printf("energy  %.9g J\n", 0.5 * mass * speed_squared.item<double>());
}

inline void draw(const std::string& file) {
  constexpr int shown = 24, length = 3000;
  cloud few = thermal_cloud(shown);
  const ls::array tracks = ls::empty({2, length, shown}, ls::float32);
  for (int step = 0; step < length; ++step) {
    push(few);
    tracks(0, step) = few.x;
    tracks(1, step) = few.y;
  }
  example::save_tracks(file, -tracks[1], tracks[0]);  // the drift goes to the right
}

inline example::program program(void (*simulate)(const example::request&)) {
  return {"Electrons in crossed fields, by the Boris scheme",
          {{"-n,--particles", &particles, "How many electrons", 1, 1e15},
           example::steps_option(steps, "How many steps of 10 ps"),
           {"-E,--electric", &e_field, "The field along x, in V/m", -1e9, 1e9},
           {"-B,--magnetic", &b_field, "The field along z, in T", 1e-6, 1e3}},
          simulate};
}

}  // namespace boris
