// Launches of generated code, recorded once so that a stream can run them many times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace lockstep::runtime {

/// Takes launches of generated code. A stream queues them, and a command list keeps them for later.
class launcher {
public:
  virtual ~launcher() = default;

  /// simt: runs a function whose one parameter is a struct with these bytes, on a one-dimensional grid.
  /// OpenCL needs more: see buffer_arguments.hpp.
  virtual void launch(void* function, std::int64_t blocks, int threads, std::span<const std::byte> parameter) = 0;
  /// simd: calls `task` once for each number in [0, count), from the pool's threads as they become free.
  virtual void run_tasks(std::int64_t count, std::function<void(std::int64_t)> task) = 0;
};

/// Each launch follows the one before. A list holds grids or tasks, whichever its device runs.
class command_list final : public launcher {
public:
  struct grid {
    void* function;
    std::int64_t blocks;
    int threads;
    std::size_t first_byte, byte_count;  ///< of its parameter
  };

  struct task_group {
    std::int64_t count;
    std::function<void(std::int64_t)> task;
  };

  void launch(void* function, std::int64_t blocks, int threads, std::span<const std::byte> parameter) override {
    if (blocks <= 0) return;
    grids_.push_back({function, blocks, threads, parameters_.size(), parameter.size()});
    parameters_.insert(parameters_.end(), parameter.begin(), parameter.end());
  }

  void run_tasks(std::int64_t count, std::function<void(std::int64_t)> task) override {
    if (count > 0) task_groups_.push_back({count, std::move(task)});
  }

  [[nodiscard]] std::span<const grid> grids() const { return grids_; }
  [[nodiscard]] std::span<const task_group> task_groups() const { return task_groups_; }
  [[nodiscard]] std::span<const std::byte> parameter_of(const grid& launched) const {
    return std::span{parameters_}.subspan(launched.first_byte, launched.byte_count);
  }

  /// Gives its launches to `target`, one by one.
  void play(launcher& target) const {
    for (const grid& each : grids_) target.launch(each.function, each.blocks, each.threads, parameter_of(each));
    for (const task_group& each : task_groups_) target.run_tasks(each.count, each.task);
  }

private:
  std::vector<grid> grids_;
  std::vector<std::byte> parameters_;
  std::vector<task_group> task_groups_;
};

}  // namespace lockstep::runtime
