// The plate of heat.hpp. The step is written with slices, and runs in a plain loop.
#include "heat.hpp"

namespace heat {
namespace {

void simulate(const example::request& asked) {
  example::announce(title());
  const ls::array rows = ls::arange(size);
  ls::array u = tiled_plate(rows);
  const auto amplitude = [&] {
    const ls::array total = ls::sum(times_slowest_mode(u, rows));
    return total.item<double>();
  };
  const double at_start = amplitude();

  ls::checkpoint run{asked.checkpoint, {{"u", u}}, asked.saving};
  const std::int64_t remaining = steps - run.step();
  example::stopwatch watch;
  ls::progress bar{steps, "heat"};
  for (const auto step : run.steps(steps)) {
    advance(u);
    bar.update(step + 1);
  }
  watch.stop();
  bar.finish();

  print_decay(amplitude() / at_start);
  example::print_checksum({u});
  watch.print_speed(1.0 * size * size * remaining, "point steps");
  if (!asked.png.empty()) draw(asked.png, u);
}

}  // namespace
}  // namespace heat

int main(int argc, char** argv) { return example::run(argc, argv, heat::program(heat::simulate)); }
