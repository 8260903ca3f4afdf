#include "backends/cuda/stream.hpp"

#include <lockstep/error.hpp>

#include "backends/cuda/launch_graphs.hpp"
#include "runtime/counters.hpp"
#include "runtime/profile/timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

namespace lockstep::cuda {
namespace {

using runtime::count;
using runtime::counter;

class gpu_event final : public runtime::event {
public:
  /// Needs a `context::scope`.
  gpu_event(context& gpu, bool timed) : gpu_(&gpu), timed_(timed) {
    if (timed) {
      gpu.check(gpu.api.event_create(&handle_, 0), "make an event");
    } else {
      handle_ = gpu.take_event();
    }
  }
  gpu_event(const gpu_event&) = delete;
  gpu_event& operator=(const gpu_event&) = delete;

  ~gpu_event() override {
    if (!timed_) {
      gpu_->return_event(handle_);
    } else {
      ask_quietly(gpu_->api.event_destroy);
    }
  }

  [[nodiscard]] bool done() const override { return ask_quietly(gpu_->api.event_query) != status::not_ready; }

  void wait() const override {
    const context::scope scope{*gpu_};
    gpu_->check(gpu_->api.event_synchronize(handle_), "finish its work");
    gpu_->read_mailbox();
  }

  void wait_quietly() const noexcept override { ask_quietly(gpu_->api.event_synchronize); }

  [[nodiscard]] double seconds_since(const runtime::event& start) const override {
    const context::scope scope{*gpu_};
    float milliseconds = 0;
    gpu_->check(gpu_->api.event_elapsed(&milliseconds, start.native_handle(), handle_), "read a timer");
    return static_cast<double>(milliseconds) * 1e-3;
  }

  [[nodiscard]] void* native_handle() const override { return handle_; }
  [[nodiscard]] bool is_of(const driver& api) const { return &gpu_->api == &api; }

private:
  status ask_quietly(status (*call)(void*)) const noexcept { return gpu_->call_quietly(call, handle_); }

  context* gpu_;
  bool timed_;
  void* handle_ = nullptr;
};

/// Whether the pattern is its first `width` bytes over and over, at an address that can be written so.
bool repeats_every(std::size_t width, std::span<const std::byte> pattern, const std::byte* destination) {
  return pattern.size() % width == 0 && reinterpret_cast<std::uintptr_t>(destination) % width == 0 &&
         std::ranges::equal(pattern.subspan(width), pattern.first(pattern.size() - width));
}

template <class Word>
Word first_word(std::span<const std::byte> pattern) {
  Word word{};
  std::memcpy(&word, pattern.data(), sizeof word);
  return word;
}

class gpu_stream final : public runtime::stream {
public:
  /// Needs a `context::scope`.
  gpu_stream(context& gpu, kernel_loader& kernels, void* handle, bool borrowed)
      : gpu_(&gpu),
        api_(&gpu.api),
        kernels_(&kernels),
        handle_(handle),
        last_work_(borrowed ? std::make_shared<gpu_event>(gpu, false) : nullptr) {}
  gpu_stream(const gpu_stream&) = delete;
  gpu_stream& operator=(const gpu_stream&) = delete;

  ~gpu_stream() override {
    if (!last_work_) gpu_->call_quietly(api_->stream_destroy, handle_);  // its work still completes
  }

  void upload(std::byte* destination, const void* source, std::size_t bytes) override {
    if (bytes == 0) return;
    const runtime::timer timed = time_copy(*this, gpu_->id(), bytes, runtime::direction::to_device);
    const context::scope scope{*gpu_};
    submitted(api_->copy(destination, source, bytes, handle_), "copy from the host");
    count(counter::bytes_to_device, static_cast<std::int64_t>(bytes));
    // The driver has staged ordinary memory by now, but reads pinned memory later.
    if (api_->knows(source)) gpu_->check(api_->stream_synchronize(handle_), "copy from the host");
  }

  void download(void* destination, const std::byte* source, std::size_t bytes) override {
    const runtime::timer timed = time_copy(*this, gpu_->id(), bytes, runtime::direction::to_host);
    transfer(static_cast<std::byte*>(destination), source, bytes);
    count(counter::bytes_to_host, static_cast<std::int64_t>(bytes));
    synchronize();
  }

  void copy(std::byte* destination, const std::byte* source, std::size_t bytes) override {
    const runtime::timer timed = time_copy(*this, gpu_->id(), bytes, runtime::direction::none);
    transfer(destination, source, bytes);
    count(counter::bytes_on_device, static_cast<std::int64_t>(bytes));
  }

  void transfer(std::byte* destination, const std::byte* source, std::size_t bytes) override {
    if (bytes == 0) return;
    const context::scope scope{*gpu_};
    submitted(api_->copy(destination, source, bytes, handle_), "copy");
  }

  void fill(std::byte* destination, std::span<const std::byte> pattern, std::size_t count) override {
    const std::size_t bytes = pattern.size() * count;
    if (bytes == 0) return;
    const context::scope scope{*gpu_};
    if (repeats_every(1, pattern, destination)) {
      submitted(api_->set_8(destination, first_word<unsigned char>(pattern), bytes, handle_), "fill");
    } else if (repeats_every(4, pattern, destination)) {
      submitted(api_->set_32(destination, first_word<unsigned>(pattern), bytes / 4, handle_), "fill");
    } else if (repeats_every(2, pattern, destination)) {
      submitted(api_->set_16(destination, first_word<unsigned short>(pattern), bytes / 2, handle_), "fill");
    } else {
      // The driver sets nothing wider than 4 bytes: send a first stretch, and double it.
      std::vector<std::byte> start;
      while (start.size() < std::min<std::size_t>(bytes, 16384))
        start.insert(start.end(), pattern.begin(), pattern.end());
      transfer(destination, start.data(), start.size());
      for (std::size_t done = start.size(); done < bytes; done *= 2)
        transfer(destination + done, destination, std::min(done, bytes - done));
    }
  }

  void launch(void* function, std::int64_t blocks, int threads, std::span<const std::byte> parameter) override {
    if (blocks <= 0) return;
    if (blocks > std::numeric_limits<int>::max())
      throw internal_error(fmt::format("a generated kernel asks for {} blocks", blocks));
    const context::scope scope{*gpu_};
    void* argument = const_cast<std::byte*>(parameter.data());
    submitted(api_->launch(function, static_cast<unsigned>(blocks), 1, 1, static_cast<unsigned>(threads), 1, 1, 0,
                           handle_, &argument, nullptr),
              "launch a kernel");
    count(counter::launches);
  }

  void run_tasks(std::int64_t /*count*/, std::function<void(std::int64_t)> /*task*/) override {
    throw internal_error("a GPU runs generated code through launch");
  }

  void replay(const std::shared_ptr<const runtime::command_list>& commands, std::int64_t times) override {
    const context::scope scope{*gpu_};
    if (!graphs_.replay(commands, times, handle_)) return stream::replay(commands, times);
    submitted(status::success, "launch a graph");
    count(counter::launches, times * std::ssize(commands->grids()));
  }

  void launch_kernel(const runtime::kernel_launch& launch) override {
    const context::scope scope{*gpu_};
    const auto size = [](auto extent) { return static_cast<unsigned>(extent); };
    const kernel_loader::loaded_kernel& kernel = kernels_->kernel_for(launch);
    submitted(kernel.launch(kernel.function, size(launch.grid[0]), size(launch.grid[1]), size(launch.grid[2]),
                            size(launch.block[0]), size(launch.block[1]), size(launch.block[2]),
                            size(launch.shared_bytes), handle_, launch.arguments, nullptr),
              "launch a kernel");
    count(counter::launches);
  }

  [[nodiscard]] std::shared_ptr<runtime::event> record() override { return record_event(false); }
  [[nodiscard]] std::shared_ptr<runtime::event> record_time() override { return record_event(true); }
  [[nodiscard]] std::shared_ptr<runtime::event> mark() override { return last_work_ ? last_work_ : record(); }

  void wait_for(const std::shared_ptr<runtime::event>& point) override {
    const auto* const on_gpu = dynamic_cast<const gpu_event*>(point.get());
    if (on_gpu == nullptr || !on_gpu->is_of(*api_)) return point->wait_quietly();
    const context::scope scope{*gpu_};
    gpu_->check(api_->stream_wait_event(handle_, point->native_handle(), 0), "wait for an event");
  }

  void synchronize() override {
    const context::scope scope{*gpu_};
    gpu_->check(api_->stream_synchronize(handle_), "finish its work");
    gpu_->read_mailbox();
  }

  [[nodiscard]] void* native_handle() const override { return handle_; }

private:
  void submitted(status code, std::string_view doing) {
    gpu_->check(code, doing);
    if (last_work_) gpu_->check(api_->event_record(last_work_->native_handle(), handle_), doing);
  }

  std::shared_ptr<runtime::event> record_event(bool timed) {
    const context::scope scope{*gpu_};
    auto point = std::make_shared<gpu_event>(*gpu_, timed);
    gpu_->check(api_->event_record(point->native_handle(), handle_), "record an event");
    return point;
  }

  context* gpu_;
  const driver* api_;
  kernel_loader* kernels_;
  void* handle_;
  launch_graphs graphs_{*gpu_};
  std::shared_ptr<runtime::event> last_work_;  // only on a borrowed stream, which may be gone when we next ask
};

}  // namespace

std::shared_ptr<runtime::stream> make_stream(context& gpu, kernel_loader& kernels, bool follows_legacy) {
  const context::scope scope{gpu};
  void* handle = nullptr;
  gpu.check(gpu.api.stream_create(&handle, follows_legacy ? 0 : stream_non_blocking), "make a stream");
  return std::make_shared<gpu_stream>(gpu, kernels, handle, false);
}

std::shared_ptr<runtime::stream> borrow_stream(context& gpu, kernel_loader& kernels, void* native) {
  const context::scope scope{gpu};
  void* owner = nullptr;
  if (gpu.api.stream_context(native, &owner) != status::success || owner != gpu.handle()) {
    throw value_error(fmt::format(
        "ls::queue::borrow: the stream is not of the primary context of {}; name the device that was current "
        "when the stream was made",
        gpu.id()));
  }
  return std::make_shared<gpu_stream>(gpu, kernels, native, true);
}

}  // namespace lockstep::cuda
