// What the simulations on many processes share.
#pragma once

#include <lockstep/mpi.hpp>

#include "../common.hpp"

namespace example {

/// All processes of the job. From here on, only the first one's standard output shows.
inline ls::mpi::communicator join(const std::string& what) {
  const ls::mpi::communicator world;
  if (world.rank() != 0 && std::freopen("/dev/null", "w", stdout) == nullptr) world.abort("cannot open /dev/null");
  announce(what + ", in " + std::to_string(world.size()) + (world.size() == 1 ? " process" : " processes"));
  return world;
}

/// Takes the steps that remain. Returns the time until the slowest process was done.
template <class Step>
stopwatch take_steps(const ls::mpi::communicator& world, ls::checkpoint& run, std::int64_t steps, Step take) {
  world.barrier();
  stopwatch watch;
  std::optional<ls::progress> bar;
  if (world.rank() == 0) bar.emplace(steps);
  for (const auto step : run.steps(steps)) {
    take(step);
    if (bar) bar->update(step + 1);
  }
  world.barrier();
  watch.stop();
  if (bar) bar->finish();
  return watch;
}

/// The checksum of the whole arrays.
inline void print_checksum(const ls::mpi::communicator& world, const ls::mpi::partition& rows,
                           const std::vector<ls::array>& arrays) {
  const ls::mpi::partition one_each{world, world.size()};
  std::vector<ls::array> sums;
  for (const ls::array& each : arrays) {
    const ls::array own = ls::sum(checksum_terms(rows.owned(each), rows.start()), ls::all, ls::keepdims);
    sums.push_back(one_each.sum(own));
  }
  print_checksum_of_sums(sums);
}

}  // namespace example
