// Runs command lists as CUDA graphs, which cost the host far less than their launches would.
#pragma once

#include "backends/cuda/context.hpp"
#include "runtime/command_list.hpp"

#include <map>
#include <memory>
#include <mutex>

namespace lockstep::cuda {

/// The graphs of one stream. Lists with the same kernels share a graph, whose arguments are brought up to date.
class launch_graphs {
public:
  explicit launch_graphs(context& gpu);
  launch_graphs(const launch_graphs&) = delete;
  launch_graphs& operator=(const launch_graphs&) = delete;
  ~launch_graphs();

  /// Queues the list so many times. Does nothing, and returns false, until such lists have run often enough to repay
  /// building a graph. Needs a `context::scope`.
  [[nodiscard]] bool replay(const std::shared_ptr<const runtime::command_list>& commands, std::int64_t times,
                            void* stream);

private:
  class graph;

  context& gpu_;
  std::mutex mutex_;
  std::map<std::vector<void*>, std::unique_ptr<graph>> graphs_;  ///< by their kernels
};

}  // namespace lockstep::cuda
