// The electrons of boris.hpp. The time loop is plain C++; Lockstep finds it, and runs it inside one kernel.
#include "boris.hpp"

namespace boris {
namespace {

void simulate(const example::request& asked) {
  example::announce(std::to_string(particles) + " electrons, " + std::to_string(steps) + " steps");
  rehearse(particles);
  cloud electrons = thermal_cloud(particles);
  auto& [x, y, vx, vy] = electrons;

  ls::checkpoint run{asked.checkpoint, {{"x", x}, {"y", y}, {"vx", vx}, {"vy", vy}}, asked.saving};
  const std::int64_t remaining = steps - run.step();
  example::stopwatch watch;
  ls::progress bar{steps, "boris"};
  for (const auto step : run.steps(steps)) {
    push(electrons);
    bar.update(step + 1);
  }
  watch.stop();
  bar.finish();

  print_means(ls::mean(y), ls::mean(vx * vx + vy * vy));
  example::print_checksum({x, y, vx, vy});
  watch.print_speed(1.0 * particles * remaining, "particle steps");
  if (!asked.png.empty()) draw(asked.png);
}

}  // namespace
}  // namespace boris

int main(int argc, char** argv) { return example::run(argc, argv, boris::program(boris::simulate)); }
