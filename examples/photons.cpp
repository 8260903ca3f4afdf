// A pencil of light falls straight on a slab that scatters and absorbs. Each photon's whole life is one `while_loop`,
// with random draws inside it, so a batch is one kernel.
//
// Lengths are in mean free paths. The slab lies between z = 0 and its thickness, and its faces do not reflect.
#include "common.hpp"

namespace {

constexpr std::int64_t most_in_batch = 1 << 20;
constexpr int picture_rows = 300, picture_columns = 600;
double thickness = 2, albedo = 0.9, anisotropy = 0.75;
std::int64_t photons = 10'000'000;

/// Turns the unit vector u by an angle from the Henyey-Greenstein distribution, to any side.
auto scattered(const ls::array& ux, const ls::array& uy, const ls::array& uz, const ls::random::generator& rng) {
  const ls::array s = rng.uniform(-1, 1, {}, ls::float32), t = (s + anisotropy) / (1 + anisotropy * s);
  const ls::array forward = t + anisotropy / 2 * (1 - t * t),
                  sideways = ls::sqrt(ls::maximum(1 - forward * forward, 0));
  const ls::array side = rng.uniform(0, 2 * std::numbers::pi, {}, ls::float32);
  const ls::array a = sideways * ls::cos(side), b = sideways * ls::sin(side);

  // (a, b, forward) is the new direction if u is the z axis. A reflection takes that axis to u, with no special case.
  const ls::array sign = ls::copysign(1, uz), overlap = a * ux + b * uy;
  const ls::array along = forward - overlap / (1 + sign * uz);
  return std::tuple{a + along * ux, b + along * uy, forward * uz - sign * overlap};
}

struct fates {
  ls::array x, z;     ///< where each photon was absorbed, or would have collided outside the slab
  ls::array path;     ///< how far it went inside
  ls::array flights;  ///< between collisions
};

fates follow(std::int64_t count, const ls::random::generator& rng) {
  const ls::array zero = ls::zeros(count, ls::float32);
  const auto end =
      ls::while_loop([](auto alive, auto...) { return alive; },
                     [&](auto, auto x, auto z, auto ux, auto uy, auto uz, auto path, auto flights) {
                       const ls::array flight = rng.standard_exponential({}, ls::float32), depth = z + flight * uz;
                       const ls::array inside = (depth >= 0) & (depth <= thickness);
                       const ls::array within = ls::where(inside, flight, (ls::clip(depth, 0, thickness) - z) / uz);
                       const auto [vx, vy, vz] = scattered(ux, uy, uz, rng);
                       const ls::array alive = inside & (rng.random({}, ls::float32) < albedo);
                       return std::tuple{alive, x + flight * ux, depth, vx, vy, vz, path + within, flights + 1};
                     },
                     std::tuple{true, zero, zero, zero, zero, zero + 1, zero, ls::zeros(count, ls::int32)});
  return {std::get<1>(end), std::get<2>(end), std::get<6>(end), std::get<7>(end)};
}

/// The energy that is reflected, transmitted, transmitted unscattered, and absorbed. The last comes from the lengths
/// of the paths, not from counting the rest, so the balance is a real test.
ls::array tally(const fates& all) {
  const auto total = [](const ls::array& each) { return ls::sum(ls::astype(each, ls::float64)); };
  const ls::array through = all.z > thickness;
  return ls::stack(
      {total(all.z < 0), total(through), total(through & (all.flights == 1)), (1 - albedo) * total(all.path)});
}

/// Where photons were absorbed, seen from the side.
ls::array side_view(const fates& all) {
  return ls::histogram2d(all.z, all.x,
                         {{.count = picture_rows, .range = {{0, thickness}}},
                          {.count = picture_columns + 1, .range = {{-thickness, thickness}}}})
      .counts;
}

void simulate(const example::request& asked) {
  example::announce(std::to_string(photons) + " photons");
  const auto rng = ls::random::default_rng(42);
  ls::array energy = ls::zeros(4), absorbed = ls::zeros({picture_rows, picture_columns + 1});

  ls::checkpoint run{asked.checkpoint, {{"energy", energy}, {"absorbed", absorbed}, {"rng", rng}}, asked.saving};
  const std::int64_t batches = (photons + most_in_batch - 1) / most_in_batch;
  const std::int64_t remaining = std::max<std::int64_t>(photons - run.step() * most_in_batch, 0);
  example::stopwatch watch;
  ls::progress bar{batches, "photons"};
  for (const auto batch : run.steps(batches)) {
    const fates all = follow(std::min(most_in_batch, photons - batch * most_in_batch), rng);
    energy += tally(all);
    absorbed += side_view(all);
    ls::eval(energy);  // a batch is few operations but much work, so start it now
    bar.update(batch + 1);
  }
  watch.stop();
  bar.finish();

  const std::vector<double> part = ls::to_vector<double>(energy / photons);
  std::printf("back    %.5f\nthrough %.5f\nheat    %.5f\n", part[0], part[1], part[3]);
  std::printf("balance %.5f for these three (theory: 1)\n", part[0] + part[1] + part[3]);
  std::printf("direct  %.5f (theory: %.5f)\n", part[2], ls::exp(-thickness));
  example::print_checksum({energy, absorbed});
  watch.print_speed(remaining, "photons");
  if (!asked.png.empty())
    ls::save_image(asked.png, 1 + ls::ndimage::gaussian_filter(absorbed, 1), {.colormap = "magma", .log = true});
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {"Light through a slab, by Monte Carlo",
                       {{"-n,--photons", &photons, "How many photons", 1, 1e15},
                        {"-t,--thickness", &thickness, "In mean free paths", 1e-3, 1e3},
                        {"-a,--albedo", &albedo, "The chance that a collision scatters, and does not absorb", 0, 1},
                        {"-g,--anisotropy", &anisotropy, "The mean cosine of the scattering angle", -0.999, 0.999}},
                       simulate});
}
