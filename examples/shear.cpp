// A shear layer rolls up: the Kelvin-Helmholtz instability, by the Euler equations of an ideal gas in a periodic unit
// square. Finite volumes with van Leer's limiter, the HLLC flux and two stages; the fastest signal sets each step.
#include "common.hpp"

#include <array>

namespace {

constexpr double pi = std::numbers::pi, adiabatic_index = 1.4, pressure = 2.5, courant = 0.4;
constexpr double wave_number = 4 * pi;  // two waves in the square
constexpr double half_width = 0.025;    // the speed in a layer is tanh(distance / half_width) / 2
std::int64_t size = 256;
double end_time = 2.5;

/// Density, the momenta along y and x, and energy; or density, the two velocities, and pressure. Arrays are (y, x).
using gas = std::array<ls::array, 4>;

template <class Function>
gas for_each_part(Function part) {
  return {part(0), part(1), part(2), part(3)};
}

gas conserved(const gas& w) {
  return {w[0], w[0] * w[1], w[0] * w[2], w[3] / (adiabatic_index - 1) + 0.5 * w[0] * (w[1] * w[1] + w[2] * w[2])};
}

gas primitive(const gas& q) {
  const ls::array vy = q[1] / q[0], vx = q[2] / q[0];
  return {q[0], vy, vx, (adiabatic_index - 1) * (q[3] - 0.5 * (q[1] * vy + q[2] * vx))};
}

ls::array sound_speed(const gas& w) { return ls::sqrt(adiabatic_index * w[3] / w[0]); }

/// Half of the harmonic mean of the two differences, or 0 at an extremum.
ls::array half_slope(const ls::array& a, int axis) {
  const ls::array ahead = ls::roll(a, {-1}, {axis}) - a, behind = a - ls::roll(a, {1}, {axis});
  return ls::where(ahead * behind > 0, ahead * behind / (ahead + behind), 0);
}

/// Through each cell's far face along an axis.
gas flux(const gas& w, int axis) {
  const int normal = 1 + axis;
  const gas slope = for_each_part([&](int k) { return half_slope(w[k], axis); });
  const gas left = for_each_part([&](int k) { return w[k] + slope[k]; });
  const gas right = for_each_part([&](int k) { return ls::roll(w[k] - slope[k], {-1}, {axis}); });
  const ls::array sound = ls::maximum(sound_speed(left), sound_speed(right));
  const ls::array slowest = ls::minimum(ls::minimum(left[normal], right[normal]) - sound, 0);
  const ls::array fastest = ls::maximum(ls::maximum(left[normal], right[normal]) + sound, 0);
  const ls::array from_left = left[0] * (slowest - left[normal]), from_right = right[0] * (fastest - right[normal]);
  const ls::array contact =
      (right[3] - left[3] + from_left * left[normal] - from_right * right[normal]) / (from_left - from_right);

  // The face lies between the contact and the outer wave on the side from which the contact comes.
  const gas side = for_each_part([&](int k) { return ls::where(contact > 0, left[k], right[k]); });
  const ls::array wave = ls::where(contact > 0, slowest, fastest), lead = wave - side[normal];
  const ls::array middle_pressure = side[3] + side[0] * lead * (contact - side[normal]);
  const gas q = conserved(side);
  return for_each_part([&](int k) {
    ls::array inside = q[k] * lead;
    if (k == normal) inside = inside + middle_pressure - side[3];
    if (k == 3) inside = inside + middle_pressure * contact - side[3] * side[normal];
    const ls::array carried = inside / (wave - contact) * contact;
    return k == normal ? carried + middle_pressure : k == 3 ? carried + middle_pressure * contact : carried;
  });
}

/// `start`, taken on by `dt` with the fluxes of the state `w`.
gas advanced(const gas& start, const gas& w, double dt) {
  const gas along_y = flux(w, 0), along_x = flux(w, 1);
  return for_each_part([&](int k) {
    const ls::array outflow = along_y[k] - ls::roll(along_y[k], {1}, {0}) + along_x[k] - ls::roll(along_x[k], {1}, {1});
    return start[k] - dt * size * outflow;
  });
}

ls::array centres() { return (ls::arange(size) + 0.5) / size; }

/// A band moves to the right and the rest to the left, with a small wave in each layer. The band is a little denser,
/// which shows it in the picture.
gas two_layers() {
  const ls::array x = centres(), y = centres()(ls::all, ls::newaxis), flat = ls::zeros({size, size}, ls::float64);
  const ls::array depth = 0.25 - ls::abs(y - 0.5), band = ls::tanh(depth / half_width);
  const ls::array wave = 0.002 * ls::sin(wave_number * x) * ls::exp(-ls::square(depth / (3 * half_width)));
  return conserved({flat + 1 + 0.01 * band, wave, flat + 0.5 * band, flat + pressure});
}

double total_of(const ls::array& a) {
  const ls::array total = ls::sum(a);
  return total.item<double>();
}

void simulate(const example::request& asked) {
  example::announce(std::to_string(size) + " x " + std::to_string(size) + " cells");
  gas q = two_layers();
  const double energy_at_start = total_of(q[3]);

  // The wave grows exponentially between the first two of these times: it has taken shape, and is still small.
  const std::array stops{0.5, 0.9, end_time};
  std::vector<double> wave_energies;
  double time = 0;
  std::int64_t steps = 0;
  example::stopwatch watch;
  for (const double stop : stops) {
    for (; time < stop; ++steps) {
      const gas w = primitive(q);
      const ls::array signal = ls::max(ls::maximum(ls::abs(w[1]), ls::abs(w[2])) + sound_speed(w));
      const double dt = std::min(courant / size / signal.item<double>(), stop - time);
      q = advanced(q, primitive(advanced(q, w, dt / 2)), dt);
      time = dt == stop - time ? stop : time + dt;
    }
    wave_energies.push_back(total_of(q[1] * q[1] / q[0]) / 2);
  }
  watch.stop();

  constexpr double linear_rate = 3.3;  // the largest eigenvalue of the equations, linearised around these layers
  const double rate = ls::log(wave_energies[1] / wave_energies[0]) / (2 * (stops[1] - stops[0]));
  std::printf("steps   %lld\n", static_cast<long long>(steps));
  std::printf("growth  %.4g (theory: %.2g)\n", rate, linear_rate);
  std::printf("energy  %.2g of it gained (theory: 0)\n", total_of(q[3]) / energy_at_start - 1);
  example::print_checksum({q.begin(), q.end()});
  watch.print_speed(1.0 * size * size * steps, "cell steps");
  // Entropy moves with the gas, whereas sound changes the density too.
  if (const gas w = primitive(q); !asked.png.empty())
    ls::save_image(asked.png, ls::flip(ls::pow(w[0], adiabatic_index) / w[3], {0}), {.colormap = "inferno"});
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(
      argc, argv,
      {"The Kelvin-Helmholtz instability of a gas, by finite volumes",
       {{"-n,--size", &size, "Cells along an edge", 8, 1e5}, {"-t,--time", &end_time, "When to stop", 0.9, 1e6}},
       simulate,
       false});
}
