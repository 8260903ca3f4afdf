// A cloud of electrons in crossed electric and magnetic fields, pushed by the Boris scheme.
// The time loop is plain C++; Lockstep finds it, and runs it inside one kernel.
#include <lockstep/array.hpp>

#include <CLI/CLI.hpp>

#include <chrono>
#include <cstdio>

namespace ls = lockstep;

namespace {

constexpr double charge = -1.602e-19, mass = 9.109e-31;  // C, kg
constexpr double e_field = 1e3, b_field = 1e-2;          // V/m along x, T along z
constexpr double dt = 1e-11;                             // s

struct cloud {
  ls::array x, y, vx, vy;
};

cloud thermal_cloud(std::int64_t count) {
  const auto rng = ls::random::default_rng(42);
  const auto spread = [&](double width) { return rng.standard_normal(count, ls::float32) * width; };
  return {spread(1e-3), spread(1e-3), spread(1e5), spread(1e5)};
}

void push(cloud& electrons, int steps) {
  auto& [x, y, vx, vy] = electrons;
  const double half = charge * dt / (2 * mass), t = half * b_field, s = 2 * t / (1 + t * t);
  for (int step = 0; step < steps; ++step) {
    vx += half * e_field;
    const ls::array px = vx + vy * t, py = vy - vx * t;
    vx = vx + py * s + half * e_field;
    vy = vy - px * s;
    x += vx * dt;
    y += vy * dt;
  }
}

/// The mean velocity along y of an electron that starts at rest: the E x B drift, less the unfinished gyration.
double expected_drift(int steps) {
  const double turn = ls::atan(charge * b_field * dt / (2 * mass));  // half of a step's angle
  return -e_field / b_field * (1 - ls::sin(steps * turn) * ls::cos((steps + 1.0) * turn) / (steps * ls::sin(turn)));
}

void simulate(std::int64_t count, int steps) {
  const ls::device device = ls::default_device();
  std::printf("%lld electrons, %d steps, on %s (%s)\n", static_cast<long long>(count), steps, device.name().c_str(),
              device.id().c_str());

  // A short rehearsal compiles the kernels, so that the time below is that of the simulation.
  cloud electrons = thermal_cloud(count);
  ls::synchronize();
  push(electrons, std::min(steps, 50));
  ls::synchronize();

  electrons = {};
  electrons = thermal_cloud(count);
  ls::synchronize();
  const auto start = std::chrono::steady_clock::now();
  push(electrons, steps);
  ls::synchronize();
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  const auto& [x, y, vx, vy] = electrons;
  std::printf("drift   %.9g m/s (theory: %.6g)\n", ls::mean(y).item<double>() / (steps * dt), expected_drift(steps));
  std::printf("energy  %.9g J\n", 0.5 * mass * ls::mean(vx * vx + vy * vy).item<double>());
  std::printf("speed   %.3g particle steps a second (%.3f ms)\n", static_cast<double>(count) * steps / seconds,
              seconds * 1e3);
}

}  // namespace

int main(int argc, char** argv) try {
  std::int64_t count = 5'000'000;
  int steps = 2000;
  std::string device;
  CLI::App app{"Electrons in crossed fields, by the Boris scheme"};
  app.add_option("-n,--particles", count, "How many electrons")
      ->capture_default_str()
      ->check(CLI::Range(std::int64_t{1}, INT64_MAX));
  app.add_option("-s,--steps", steps, "How many steps of 10 ps")
      ->capture_default_str()
      ->check(CLI::Range(1, INT32_MAX));
  app.add_option("-d,--device", device, "cpu, cuda, cuda:1 or reference; by default the best one");
  CLI11_PARSE(app, argc, argv);

  if (!device.empty()) ls::set_default_device(device);
  simulate(count, steps);
} catch (const std::exception& problem) {
  std::fprintf(stderr, "boris: %s\n", problem.what());
  return 1;
}
