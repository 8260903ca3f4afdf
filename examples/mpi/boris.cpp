// The electrons of boris.hpp, shared among processes. They never meet, so no step sends a message.
#include "../boris.hpp"

#include "common.hpp"

namespace boris {
namespace {

void simulate(const example::request& asked) {
  const auto world = example::join(std::to_string(particles) + " electrons, " + std::to_string(steps) + " steps");
  const ls::mpi::partition share{world, particles};
  rehearse(share.count());
  cloud electrons = thermal_cloud(share.count(), share.local(seeded()));
  auto& [x, y, vx, vy] = electrons;

  ls::mpi::checkpoint run{
      world, asked.checkpoint, {{"x", x, share}, {"y", y, share}, {"vx", vx, share}, {"vy", vy, share}}, asked.saving};
  const std::int64_t remaining = steps - run.step();
  const example::stopwatch watch = example::take_steps(world, run, steps, [&](std::int64_t) { push(electrons); });

  const ls::array mean_y = share.mean(y);
  print_means(mean_y, share.mean(vx * vx + vy * vy));
  example::print_checksum(world, share, {x, y, vx, vy});
  watch.print_speed(1.0 * particles * remaining, "particle steps");
  if (!asked.png.empty() && world.rank() == 0) draw(asked.png);
}

}  // namespace
}  // namespace boris

int main(int argc, char** argv) { return example::run(argc, argv, boris::program(boris::simulate)); }
