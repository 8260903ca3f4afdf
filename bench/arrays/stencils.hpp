// The time loops over grids that both benchmarks time, as a user would write them.
#pragma once

#include "workloads.hpp"

#include <cmath>

namespace workloads {

using fields = std::vector<ls::array>;

constexpr float diffusivity = 0.2F;
inline const ls::slice inner{1, -1}, before{0, -2}, after{2, ls::end}, head{0, -1}, tail{1, ls::end};

inline fields random_fields(std::initializer_list<std::vector<std::int64_t>> shapes) {
  const auto rng = ls::random::default_rng(1);
  fields made;
  for (const auto& each : shapes) made.push_back(ls::eval(rng.random(each, ls::float32)));
  return made;
}

inline ls::array laplacian(const ls::array& u) {
  return u(after, inner) + u(before, inner) + u(inner, after) + u(inner, before) - 4 * u(inner, inner);
}

inline void heat(fields& all, int /*step*/) { all[0](inner, inner) += diffusivity * laplacian(all[0]); }

inline void heat_in_a_cube(fields& all, int /*step*/) {
  const ls::array& u = all[0];
  u(inner, inner, inner) +=
      0.1 * (u(after, inner, inner) + u(before, inner, inner) + u(inner, after, inner) + u(inner, before, inner) +
             u(inner, inner, after) + u(inner, inner, before) - 6 * u(inner, inner, inner));
}

inline void wave(fields& all, int /*step*/) {
  ls::array &now = all[0], &past = all[1];
  past(inner, inner) = 2 * now(inner, inner) - past(inner, inner) + 0.25 * laplacian(now);
  std::swap(now, past);
}

inline void gray_scott(fields& all, int /*step*/) {
  const auto spread = [](const ls::array& a) {
    return ls::roll(a, {1}, {0}) + ls::roll(a, {-1}, {0}) + ls::roll(a, {1}, {1}) + ls::roll(a, {-1}, {1}) - 4 * a;
  };
  const ls::array &u = all[0], &v = all[1], reaction = u * v * v;
  u += 0.16 * spread(u) - reaction + 0.035 * (1 - u);
  v += 0.08 * spread(v) + reaction - 0.1 * v;
}

inline void maxwell(fields& all, int step) {
  const ls::array &ez = all[0], &hx = all[1], &hy = all[2];
  hx -= 0.5 * (ez(ls::all, tail) - ez(ls::all, head));
  hy += 0.5 * (ez(tail, ls::all) - ez(head, ls::all));
  ez(inner, inner) += 0.5 * (hy(tail, inner) - hy(head, inner) - hx(inner, tail) + hx(inner, head));
  ez(ez.shape(0) / 2, ez.shape(1) / 2) += std::sin(0.1 * step);
}

inline void advance(void (*rule)(fields&, int), fields& all, int steps) {
  for (int step = 0; step < steps; ++step) rule(all, step);
}

inline double seconds_for(void (*rule)(fields&, int), fields& all, int steps) {
  return median_with_wait(7, [&] { return advance(rule, all, steps), 0; });
}

/// `peer(values)` takes the steps on the host's copy, and `peer_seconds()` times the same work.
template <class Peer, class Time>
void report_heat(int n, int steps, const char* peer_name, Peer peer, Time peer_seconds) {
  const std::string work = "Heat " + std::to_string(n) + "^2 x " + std::to_string(steps);
  fields u = random_fields({{n, n}});
  std::vector<float> expected = ls::to_vector<float>(u[0]);
  peer(expected);
  ls::reset_stats();
  const std::size_t others = ls::stats().bytes_in_use - expected.size() * sizeof(float);
  advance(heat, u, steps);
  require_same(ls::to_vector<float>(u[0]) == expected, work);
  const auto peak = static_cast<double>(ls::stats().peak_bytes_in_use - others);
  report(work, seconds_for(heat, u, steps), peer_name, peer_seconds());
  std::printf("%-52s %9.3f\n", "Heat, peak memory over the field", peak / (4.0 * n * n));
}

/// The peer is one copy of the fields a step, given the time to copy 2^28 floats.
inline void report_stencils(std::int64_t n, std::int64_t cube, int steps, double copy_seconds) {
  const auto line = [&](const std::string& name, void (*rule)(fields&, int), fields all) {
    double elements = 0;
    for (const ls::array& each : all) elements += static_cast<double>(each.size());
    report(name + " " + std::to_string(all[0].shape(0)) + "^" + std::to_string(all[0].ndim()) + " x " +
               std::to_string(steps),
           seconds_for(rule, all, steps), "copy", steps * copy_seconds * elements / streamed);
  };
  line("Heat", heat, random_fields({{n, n}}));
  line("Wave", wave, random_fields({{n, n}, {n, n}}));
  line("Gray-Scott", gray_scott, random_fields({{n, n}, {n, n}}));
  line("Maxwell", maxwell, random_fields({{n, n}, {n, n - 1}, {n - 1, n}}));
  line("Heat", heat_in_a_cube, random_fields({{cube, cube, cube}}));

  fields small = random_fields({{256, 256}});
  report("Heat 256^2 x 10000, a step", seconds_for(heat, small, 10'000) / 10'000);
}

}  // namespace workloads
