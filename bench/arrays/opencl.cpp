// The Boris loop through OpenCL, beside the back end that the same hardware gets by default.
#include "workloads.hpp"

namespace {

struct outcome {
  double seconds;
  std::vector<float> x;
};

outcome boris_on(ls::device on, int steps) {
  ls::set_default_device(on);
  std::vector<ls::array> state = workloads::cloud();
  const double seconds = workloads::median_with_wait(9, [&] {
    workloads::boris(state, steps);
    return state;
  });
  return {seconds, ls::to_vector<float>(state[0])};
}

}  // namespace

int main() try {
  const std::vector<ls::device> all = ls::devices("opencl");
  if (all.empty()) std::printf("OpenCL: skipped, as there is no device\n");
  for (const ls::device each : all) {
    const ls::device best = ls::devices().front(), peer = best.name() == each.name() ? best : ls::device{"cpu"};
    const int steps = peer.is_accelerator() ? 2000 : 200;
    const outcome ours = boris_on(each, steps), theirs = boris_on(peer, steps);
    std::printf("Boris, %d steps, on %s (%s): %.2f ms, %.2f times the %.2f ms of %s\n", steps, each.id().c_str(),
                each.name().c_str(), ours.seconds * 1e3, ours.seconds / theirs.seconds, theirs.seconds * 1e3,
                peer.id().c_str());
    if (ours.x != theirs.x) throw std::runtime_error("the two devices give other bits");
  }
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
