#include "backends/cpu/host_stream.hpp"

#include <lockstep/error.hpp>

#include "backends/cpu/block_runner.hpp"
#include "backends/cpu/host_device.hpp"
#include "runtime/counters.hpp"
#include "runtime/observer.hpp"
#include "runtime/profile/timer.hpp"

#include <algorithm>
#include <cstring>

namespace lockstep::cpu {
namespace {

using runtime::count;
using runtime::counter;

/// What one thread copies in about the time that it takes to involve another.
constexpr std::size_t small_copy = std::size_t{128} << 10;

}  // namespace

template <class Work>
void host_stream::submit_parts(std::int64_t count, std::int64_t least, Work work) {
  if (count == 0) return;
  const std::int64_t part = std::max(least, (count - 1) / (std::int64_t{device_->target().workers} * 2) + 1);
  submit((count - 1) / part + 1, [count, part, work = std::move(work)](std::int64_t index) {
    work(index * part, index * part + std::min(part, count - index * part));
  });
}

void host_stream::upload(std::byte* destination, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  const runtime::timer timed = time_copy(*this, device_->id(), bytes, runtime::direction::to_device);
  count(counter::bytes_to_device, static_cast<std::int64_t>(bytes));
  const auto* first = static_cast<const std::byte*>(source);
  if (bytes > small_copy) {
    transfer(destination, first, bytes);
    record()->wait_quietly();
  } else if (idle()) {
    std::memcpy(destination, first, bytes);
  } else {
    submit(1, [destination, kept = std::vector(first, first + bytes)](std::int64_t) {
      std::memcpy(destination, kept.data(), kept.size());
    });
  }
}

void host_stream::download(void* destination, const std::byte* source, std::size_t bytes) {
  const runtime::timer timed = time_copy(*this, device_->id(), bytes, runtime::direction::to_host);
  count(counter::bytes_to_host, static_cast<std::int64_t>(bytes));
  if (bytes > small_copy) transfer(static_cast<std::byte*>(destination), source, bytes);
  synchronize();
  if (bytes != 0 && bytes <= small_copy) std::memcpy(destination, source, bytes);
}

void host_stream::copy(std::byte* destination, const std::byte* source, std::size_t bytes) {
  const runtime::timer timed = time_copy(*this, device_->id(), bytes, runtime::direction::none);
  count(counter::bytes_on_device, static_cast<std::int64_t>(bytes));
  transfer(destination, source, bytes);
}

void host_stream::transfer(std::byte* destination, const std::byte* source, std::size_t bytes) {
  submit_parts(static_cast<std::int64_t>(bytes), small_copy,
               [destination, source](std::int64_t first, std::int64_t last) {
                 std::memcpy(destination + first, source + first, static_cast<std::size_t>(last - first));
               });
}

void host_stream::fill(std::byte* destination, std::span<const std::byte> pattern, std::size_t count) {
  const auto least = static_cast<std::int64_t>(small_copy / pattern.size() + 1);
  submit_parts(static_cast<std::int64_t>(count), least,
               [destination, one = std::vector(pattern.begin(), pattern.end())](std::int64_t first, std::int64_t last) {
                 std::byte* const start = destination + static_cast<std::size_t>(first) * one.size();
                 const std::size_t bytes = static_cast<std::size_t>(last - first) * one.size();
                 if (std::ranges::count(one, one[0]) == std::ssize(one)) {
                   std::memset(start, static_cast<int>(one[0]), bytes);
                   return;
                 }
                 // Copies of the beginning, which doubles while it still fits the first cache.
                 std::memcpy(start, one.data(), one.size());
                 for (std::size_t done = one.size(), run = done; done < bytes;) {
                   std::memcpy(start + done, start, std::min(run, bytes - done));
                   done += run;
                   if (run < 8192) run = done;
                 }
               });
}

void host_stream::launch(void* /*function*/, std::int64_t /*blocks*/, int /*threads*/,
                         std::span<const std::byte> /*parameter*/) {
  throw internal_error("a host device runs generated code through run_tasks");
}

void host_stream::run_tasks(std::int64_t count, task work) {
  if (count <= 0) return;
  submit(count, std::move(work));
  runtime::count(counter::launches);
}

void host_stream::replay(const std::shared_ptr<const runtime::command_list>& commands, std::int64_t times) {
  const auto is_shared_out = [](const runtime::command_list::task_group& each) { return each.count > 1; };
  if (!commands->grids().empty() || std::ranges::any_of(commands->task_groups(), is_shared_out))
    return stream::replay(commands, times);
  // One thread does all of it, and the queue is spared.
  submit(1, [commands, times](std::int64_t) {
    for (std::int64_t round = 0; round < times; ++round)
      for (const runtime::command_list::task_group& each : commands->task_groups()) each.task(0);
  });
  count(counter::launches, times * std::ssize(commands->task_groups()));
}

void host_stream::launch_kernel(const runtime::kernel_launch& launch) {
  if (runtime::observer* const checker = runtime::current_observer()) {
    submit(1, [&, entry = device_->entry_of(*launch.code)](std::int64_t) { checker->run(launch, entry); });
    record()->wait_quietly();
    count(counter::launches);
    return;
  }

  const bool serial = device_->target().model == runtime::execution_model::interpreted;
  auto run = std::make_shared<grid_run>(launch, device_->entry_of(*launch.code), serial);
  // Parts shrink evenly to almost nothing: few enough to claim cheaply, and small at the end, since blocks can differ
  // greatly in cost.
  const std::int64_t blocks = launch.blocks();
  const std::int64_t parts = std::min(blocks, std::int64_t{16} * device_->target().workers);
  const auto start_of = [blocks, parts](std::int64_t part) {
    const double left = static_cast<double>(parts - part) / static_cast<double>(parts);
    return part == 0
               ? 0
               : blocks - (parts - part) - static_cast<std::int64_t>(static_cast<double>(blocks - parts) * left * left);
  };
  submit(parts,
         [start_of, run = std::move(run)](std::int64_t part) { run->run_blocks(start_of(part), start_of(part + 1)); });
  count(counter::launches);
}

}  // namespace lockstep::cpu
