// The two beams of pic.hpp, shared among processes. Each has some of the electrons and all of the grid, so only the
// deposit is done together.
#include "../pic.hpp"

#include "common.hpp"

namespace pic {
namespace {

void simulate(const example::request& asked) {
  const auto world = example::join(title());
  const ls::mpi::partition part{world, particle_count()};
  electrons own = two_beams(part.indices());
  auto& [x, y, vx, vy] = own;
  const std::array<ls::array, 2> factors = poisson_factors();
  const auto add = [&](const auto& cells, const auto& node, const auto& weight) {
    world.scatter_add(cells, {node}, weight);
  };
  ls::array wave = ls::zeros(0, ls::float32);

  ls::mpi::checkpoint run{world,
                          asked.checkpoint,
                          {{"x", x, part}, {"y", y, part}, {"vx", vx, part}, {"vy", vy, part}, {"wave", wave}},
                          asked.saving};
  const std::int64_t remaining = steps - run.step();
  wave = with_room(wave, run.step());
  const example::stopwatch watch =
      example::take_steps(world, run, steps, [&](std::int64_t step) { wave[step] = advance(own, factors, add); });

  print_wave(wave);
  example::print_checksum(world, part, {x, y, vx, vy});
  watch.print_speed(1.0 * particle_count() * remaining, "particle steps");
  if (asked.png.empty()) return;
  const ls::array counts = world.histogram2d(-vx, x, phase_space_bins(part.max(ls::abs(vx)))).counts;
  if (world.rank() == 0) draw(asked.png, counts);
}

}  // namespace
}  // namespace pic

int main(int argc, char** argv) { return example::run(argc, argv, pic::program(pic::simulate)); }
