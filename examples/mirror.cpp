// Ions in a magnetic mirror, pushed by the Boris scheme. One that passes a throat is lost, and a new one is born in its
// place. That is done with a mask, so the arrays keep their size and the host never waits for a count.
//
// The throats are at z = -1 and 1. At the centre the field is 1, and so is the gyrofrequency.
#include "common.hpp"

namespace {

constexpr double dt = 0.1, speed = 0.02, source_radius = 0.3, degrees = 180 / std::numbers::pi;
constexpr int steps_between_losses = 20;
double ratio = 4;
std::int64_t particles = 200'000, steps = 6000;

struct vec {
  ls::array x, y, z;
};

vec operator+(const vec& a, const vec& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
vec operator*(const vec& a, const auto& factor) { return {a.x * factor, a.y * factor, a.z * factor}; }
ls::array dot(const vec& a, const vec& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
vec cross(const vec& a, const vec& b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
vec where(const ls::array& mask, const vec& a, const vec& b) {
  return {ls::where(mask, a.x, b.x), ls::where(mask, a.y, b.y), ls::where(mask, a.z, b.z)};
}

/// A parabola along the axis, with the radial part that makes its divergence zero.
vec magnetic_field(const vec& r) {
  const ls::array slope = (ratio - 1) * r.z;
  return {-slope * r.x, -slope * r.y, 1 + slope * r.z};
}

struct ions {
  vec r, v;
};

/// In the midplane, in all directions alike.
ions newborn(const ls::random::generator& rng, std::int64_t count) {
  const auto uniform = [&](double low, double high) { return rng.uniform(low, high, count, ls::float32); };
  const ls::array x = uniform(-source_radius, source_radius), phase = uniform(0, 2 * std::numbers::pi);
  const ls::array along = uniform(-1, 1), across = ls::sqrt(1 - along * along);
  return {{x, ls::zeros_like(x), ls::zeros_like(x)},
          vec{across * ls::cos(phase), across * ls::sin(phase), along} * speed};
}

/// The angle between the velocity and the field when each ion is next in the midplane, by its magnetic moment.
ls::array midplane_pitch(const ions& all) {
  const vec b = magnetic_field(all.r), sideways = cross(all.v, b);
  return ls::asin(ls::sqrt(ls::minimum(dot(sideways, sideways) / (dot(all.v, all.v) * ls::pow(dot(b, b), 1.5)), 1)));
}

void push(ions& all) {
  const vec t = magnetic_field(all.r) * (dt / 2);
  all.v = all.v + cross(all.v + cross(all.v, t), t) * (2 / (1 + dot(t, t)));
  all.r = all.r + all.v * dt;
}

void draw(const std::string& file) {
  constexpr int shown = 24, length = 3000;
  ions few = newborn(ls::random::default_rng(1), shown);
  const ls::array tracks = ls::empty({2, length, shown}, ls::float32);
  for (int step = 0; step < length; ++step) {
    push(few);
    tracks(0, step) = few.r.z;
    tracks(1, step) = few.r.x;
  }
  const ls::array inside = ls::abs(tracks[0]) < 1;
  example::save_tracks(file, tracks[0][inside], tracks[1][inside]);
}

void simulate(const example::request& asked) {
  example::announce(std::to_string(particles) + " ions, " + std::to_string(steps) + " steps");
  const auto rng = ls::random::default_rng(42);
  ions all = newborn(rng, particles);
  auto& [r, v] = all;
  ls::array losses = ls::zeros({}, ls::int64);

  ls::checkpoint run{
      asked.checkpoint,
      {{"x", r.x}, {"y", r.y}, {"z", r.z}, {"vx", v.x}, {"vy", v.y}, {"vz", v.z}, {"losses", losses}, {"rng", rng}},
      asked.saving};
  const std::int64_t remaining = steps - run.step();
  example::stopwatch watch;
  ls::progress bar{steps, "mirror"};
  for (const auto step : run.steps(steps)) {
    push(all);
    if ((step + 1) % steps_between_losses == 0) {
      const ls::array lost = ls::abs(r.z) > 1;
      const ions born = newborn(rng, particles);
      all = {where(lost, born.r, r), where(lost, born.v, v)};
      losses += ls::sum(lost);
    }
    bar.update(step + 1);
  }
  watch.stop();
  bar.finish();

  // The magnetic moment is conserved, so an ion is lost if sin^2(pitch) < 1 / ratio. Those that stay lie outside that
  // cone.
  const double lost = losses.item<double>(), cone = ls::asin(ls::sqrt(1 / ratio));
  std::printf("lost    %.5f of those born (theory: %.5f)\n", lost / (particles + lost), 1 - ls::cos(cone));
  std::printf("cone    %.2f degrees (theory: %.2f)\n",
              ls::quantile(midplane_pitch(all), 0.001).item<double>() * degrees, cone * degrees);
  example::print_checksum({r.x, r.y, r.z, v.x, v.y, v.z, losses});
  watch.print_speed(1.0 * particles * remaining, "particle steps");
  if (!asked.png.empty()) draw(asked.png);
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {"Ions in a magnetic mirror, by the Boris scheme",
                       {{"-n,--particles", &particles, "How many ions", 1, 1e15},
                        example::steps_option(steps, "How many steps; a gyration at the centre takes 63"),
                        {"-r,--ratio", &ratio, "The field at the throats over that at the centre", 1.1, 20}},
                       simulate});
}
