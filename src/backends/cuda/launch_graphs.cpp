#include "backends/cuda/launch_graphs.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::cuda {

using runtime::command_list;

class launch_graphs::graph {
public:
  explicit graph(context& gpu) : gpu_(gpu) {}
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() { destroy(); }

  /// Building a node takes about as long as this many launches of it.
  [[nodiscard]] bool is_worth_building(std::int64_t times) {
    constexpr std::int64_t launches_to_build = 4;
    uses_ += times;
    return uses_ >= launches_to_build;
  }

  void launch(const std::shared_ptr<const command_list>& commands, std::int64_t times, void* stream) {
    // Should this fail halfway, the graph is built anew.
    if (const std::shared_ptr<const command_list> old = std::move(current_))
      update(*old, *commands);
    else
      build(*commands);
    current_ = commands;
    for (; times > 0; --times) gpu_.check(gpu_.api.executable_launch(executable_, stream), "launch a graph");
  }

private:
  /// Calls `use` with the driver's description of launch `k`.
  template <class Use>
  static status with_node(const command_list& commands, std::size_t k, Use use) {
    const command_list::grid& each = commands.grids()[k];
    void* argument = const_cast<std::byte*>(commands.parameter_of(each).data());
    const auto blocks = static_cast<unsigned>(each.blocks), threads = static_cast<unsigned>(each.threads);
    const kernel_node node{each.function, {blocks, 1, 1}, {threads, 1, 1}, 0, &argument, nullptr};
    return use(&node);
  }

  void build(const command_list& commands) {
    destroy();
    gpu_.check(gpu_.api.graph_create(&graph_, 0), "make a graph");
    nodes_.assign(commands.grids().size(), nullptr);
    for (std::size_t k = 0; k < nodes_.size(); ++k) {
      const auto add = [&](const kernel_node* node) {
        return gpu_.api.graph_add_kernel(&nodes_[k], graph_, k > 0 ? &nodes_[k - 1] : nullptr, k > 0 ? 1 : 0, node);
      };
      gpu_.check(with_node(commands, k, add), "make a graph");
    }
    gpu_.check(gpu_.api.graph_instantiate(&executable_, graph_, 0), "make a graph");
  }

  /// Launches that are already queued keep their arguments.
  void update(const command_list& old, const command_list& commands) {
    for (std::size_t k = 0; k < nodes_.size(); ++k) {
      const command_list::grid &before = old.grids()[k], &now = commands.grids()[k];
      const bool same_grid = before.blocks == now.blocks && before.threads == now.threads;
      if (same_grid && std::ranges::equal(old.parameter_of(before), commands.parameter_of(now))) continue;
      const auto set = [&](const kernel_node* node) {
        return gpu_.api.executable_set_kernel(executable_, nodes_[k], node);
      };
      gpu_.check(with_node(commands, k, set), "update a graph");
    }
  }

  void destroy() noexcept {
    if (executable_ != nullptr) gpu_.call_quietly(gpu_.api.executable_destroy, std::exchange(executable_, nullptr));
    if (graph_ != nullptr) gpu_.call_quietly(gpu_.api.graph_destroy, std::exchange(graph_, nullptr));
  }

  context& gpu_;
  std::int64_t uses_ = 0;
  void *graph_ = nullptr, *executable_ = nullptr;
  std::vector<void*> nodes_;
  std::shared_ptr<const command_list> current_;  ///< whose arguments the graph has
};

launch_graphs::launch_graphs(context& gpu) : gpu_(gpu) {}
launch_graphs::~launch_graphs() = default;

bool launch_graphs::replay(const std::shared_ptr<const command_list>& commands, std::int64_t times, void* stream) {
  if (gpu_.api.graph_create == nullptr) return false;
  std::vector<void*> kernels;
  for (const command_list::grid& each : commands->grids()) kernels.push_back(each.function);

  constexpr std::size_t most_graphs = 64;
  const std::scoped_lock lock{mutex_};
  if (graphs_.size() >= most_graphs && !graphs_.contains(kernels)) graphs_.clear();
  std::unique_ptr<graph>& known = graphs_[std::move(kernels)];
  if (!known) known = std::make_unique<graph>(gpu_);
  if (!known->is_worth_building(times)) return false;
  known->launch(commands, times, stream);
  return true;
}

}  // namespace lockstep::cuda
