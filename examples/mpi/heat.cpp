// The plate of heat.hpp, cut into blocks of rows. Each step spoils one more row of the halo, so a halo of 24 rows lasts
// 24 steps, which Lockstep takes in a few passes over memory.
#include "../heat.hpp"

#include "common.hpp"

namespace heat {
namespace {

std::int64_t depth = 24;

void simulate(const example::request& asked) {
  const auto world = example::join(title());
  const ls::mpi::partition rows{world, size, {.depth = depth}};
  ls::array u = tiled_plate(rows.indices());
  const auto amplitude = [&] { return rows.sum(times_slowest_mode(u, rows.indices())).item<double>(); };
  const double at_start = amplitude();

  ls::mpi::checkpoint run{world, asked.checkpoint, {{"u", u, rows}}, asked.saving};
  const std::int64_t remaining = steps - run.step();
  const example::stopwatch watch = example::take_steps(world, run, steps, [&](std::int64_t step) {
    if (step % depth == 0) rows.exchange(u);
    advance(u);
  });

  print_decay(amplitude() / at_start);
  example::print_checksum(world, rows, {u});
  watch.print_speed(1.0 * size * size * remaining, "point steps");
  if (asked.png.empty()) return;
  if (const std::optional<ls::array> whole = rows.gather(u)) draw(asked.png, *whole);
}

}  // namespace
}  // namespace heat

int main(int argc, char** argv) {
  example::program self = heat::program(heat::simulate);
  self.options.push_back({"--halo", &heat::depth, "Steps between two exchanges of rows", 1, 1e6, false});
  return example::run(argc, argv, self);
}
