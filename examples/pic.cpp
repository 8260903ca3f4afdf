// The two beams of pic.hpp.
#include "pic.hpp"

namespace pic {
namespace {

void simulate(const example::request& asked) {
  example::announce(title());
  electrons all = two_beams(ls::arange(particle_count()));
  const std::array<ls::array, 2> factors = poisson_factors();
  const auto add = [](const auto& cells, const auto& node, const auto& weight) {
    ls::scatter_add(cells, {node}, weight);
  };
  ls::array wave = ls::zeros(0, ls::float32);  // a number for each step, so it grows if a run is resumed with more

  ls::checkpoint run{
      asked.checkpoint, {{"x", all.x}, {"y", all.y}, {"vx", all.vx}, {"vy", all.vy}, {"wave", wave}}, asked.saving};
  const std::int64_t remaining = steps - run.step();
  wave = with_room(wave, run.step());
  example::stopwatch watch;
  ls::progress bar{steps, "pic"};
  for (const auto step : run.steps(steps)) {
    wave[step] = advance(all, factors, add);
    bar.update(step + 1);
  }
  watch.stop();
  bar.finish();

  print_wave(wave);
  example::print_checksum({all.x, all.y, all.vx, all.vy});
  watch.print_speed(1.0 * particle_count() * remaining, "particle steps");
  if (asked.png.empty()) return;
  draw(asked.png, ls::histogram2d(-all.vx, all.x, phase_space_bins(ls::max(ls::abs(all.vx)))).counts);
}

}  // namespace
}  // namespace pic

int main(int argc, char** argv) { return example::run(argc, argv, pic::program(pic::simulate)); }
