// What the streams of the `cpu` and `reference` devices share: everything is a job of tasks on host memory.
#pragma once

#include "backends/cpu/scheduler.hpp"
#include "runtime/backend.hpp"
#include "runtime/host_queue.hpp"

#include <chrono>

namespace lockstep::cpu {

class host_device;

class host_stream : public runtime::stream, public runtime::host_queue {
public:
  explicit host_stream(host_device& owner) : device_(&owner) {}

  void upload(std::byte* destination, const void* source, std::size_t bytes) override;
  void download(void* destination, const std::byte* source, std::size_t bytes) override;
  void copy(std::byte* destination, const std::byte* source, std::size_t bytes) override;
  void transfer(std::byte* destination, const std::byte* source, std::size_t bytes) override;
  void fill(std::byte* destination, std::span<const std::byte> pattern, std::size_t count) override;

  void launch(void* function, std::int64_t blocks, int threads, std::span<const std::byte> parameter) override;
  void run_tasks(std::int64_t count, task work) override;
  void replay(const std::shared_ptr<const runtime::command_list>& commands, std::int64_t times) override;
  void launch_kernel(const runtime::kernel_launch& launch) override;

  void synchronize() override { record()->wait(); }

protected:
  /// `count` is at least 1.
  virtual void submit(std::int64_t count, task work) = 0;

private:
  /// Shares out [0, count) in parts of at least `least`. They are few, as `memcpy` bypasses the cache only for long
  /// ones.
  template <class Work>
  void submit_parts(std::int64_t count, std::int64_t least, Work work);

  host_device* device_;
};

/// An event of a host stream. The time is there once it is done, if it was asked for.
class host_event : public runtime::event {
public:
  [[nodiscard]] double seconds_since(const runtime::event& start) const override {
    return std::chrono::duration<double>(time_ - static_cast<const host_event&>(start).time_).count();
  }
  void note_time() { time_ = std::chrono::steady_clock::now(); }

private:
  std::chrono::steady_clock::time_point time_;
};

}  // namespace lockstep::cpu
