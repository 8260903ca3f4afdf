#include "backends/opencl/stream.hpp"

#include <lockstep/error.hpp>

#include "backends/opencl/memory.hpp"
#include "backends/opencl/programs.hpp"
#include "backends/opencl/reports.hpp"
#include "os/per_thread.hpp"
#include "runtime/buffer_arguments.hpp"
#include "runtime/counters.hpp"
#include "runtime/profile/timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

namespace lockstep::opencl {
namespace {

using runtime::count;
using runtime::counter;

/// What the host has read of a stream's reports.
struct report_look {
  std::shared_ptr<report_table> table;
  number any = 0;
  std::once_flag delivered;
};

class queue_event final : public runtime::event {
public:
  /// `look` is the stream's last, if it has made one.
  queue_event(context& owner, handle event, std::shared_ptr<report_look> look = nullptr)
      : owner_(&owner), event_(owner.own(event, cl().release_event)), look_(std::move(look)) {}

  [[nodiscard]] bool done() const override {
    if (!owner_->usable()) return true;
    status left = success;  // negative for a failure
    cl().event_info(event_.get(), query::execution_status, sizeof left, &left, nullptr);
    if (left == success) deliver_reports();
    return left <= success;
  }

  void wait() const override {
    owner_->enter();
    owner_->check(finish(), "finish its work");
    if (look_) look_->table->throw_if_lost();
  }

  void wait_quietly() const noexcept override {
    if (owner_->usable()) static_cast<void>(finish());
  }

  [[nodiscard]] double seconds_since(const runtime::event& start) const override {
    return static_cast<double>(nanoseconds_of(event_.get()) - nanoseconds_of(start.native_handle())) * 1e-9;
  }

  [[nodiscard]] void* native_handle() const override { return event_.get(); }
  [[nodiscard]] const context* owner() const { return owner_; }

private:
  [[nodiscard]] status finish() const {
    handle const event = event_.get();
    const status code = cl().wait(1, &event);
    if (code == success) deliver_reports();
    return code;
  }

  void deliver_reports() const {
    if (look_ && look_->any != 0) std::call_once(look_->delivered, [this] { look_->table->deliver(); });
  }

  [[nodiscard]] std::int64_t nanoseconds_of(handle event) const {
    std::int64_t time = 0;
    owner_->check(cl().event_time(event, query::end_time, sizeof time, &time, nullptr), "read a timer");
    return time;
  }

  context* owner_;
  std::shared_ptr<void> event_;
  std::shared_ptr<report_look> look_;
};

/// A driver may still be compiling for a launch, which does not survive the destructors of its globals. Those of a
/// thread come first.
struct launches_of_thread {
  std::vector<std::weak_ptr<runtime::stream>> streams;
  ~launches_of_thread() {
    for (const auto& each : streams) try {
        if (const auto stream = each.lock()) stream->record()->wait_quietly();
      } catch (const device_error&) {
        // The device is lost, or this is a forked child.
      }
  }
};

class queue_stream final : public runtime::stream, public std::enable_shared_from_this<queue_stream> {
public:
  explicit queue_stream(context& owner) : owner_(&owner), queue_(owner.own(owner.make_queue(), cl().release_queue)) {}
  queue_stream(const queue_stream&) = delete;
  queue_stream& operator=(const queue_stream&) = delete;
  ~queue_stream() override {
    if (owner_->usable()) cl().finish(queue());  // for the sake of what is `held_`
  }

  void upload(std::byte* destination, const void* source, size_t bytes) override {
    const runtime::timer timed = time_copy(*this, owner_->id(), bytes, runtime::direction::to_device);
    const std::scoped_lock lock{mutex_};
    send(destination, static_cast<const std::byte*>(source), bytes);
    count(counter::bytes_to_device, static_cast<std::int64_t>(bytes));
  }

  void download(void* destination, const std::byte* source, size_t bytes) override {
    const runtime::timer timed = time_copy(*this, owner_->id(), bytes, runtime::direction::to_host);
    transfer(static_cast<std::byte*>(destination), source, bytes);
    count(counter::bytes_to_host, static_cast<std::int64_t>(bytes));
    synchronize();
  }

  void copy(std::byte* destination, const std::byte* source, size_t bytes) override {
    const runtime::timer timed = time_copy(*this, owner_->id(), bytes, runtime::direction::none);
    transfer(destination, source, bytes);
    count(counter::bytes_on_device, static_cast<std::int64_t>(bytes));
  }

  void transfer(std::byte* destination, const std::byte* source, size_t bytes) override {
    if (bytes == 0) return;
    const place to = place_of(destination), from = place_of(source);
    owner_->enter();
    if (to.owner == owner_ && from.owner == owner_)
      return submitted(cl().copy(queue(), from.buffer, to.buffer, from.offset, to.offset, bytes, 0, nullptr, nullptr),
                       "copy");
    if (to.owner == owner_ && from.owner == nullptr)
      return submitted(cl().write(queue(), to.buffer, 0, to.offset, bytes, source, 0, nullptr, nullptr), "copy");
    if (from.owner == owner_ && to.owner == nullptr)
      return submitted(cl().read(queue(), from.buffer, 0, from.offset, bytes, destination, 0, nullptr, nullptr),
                       "copy");

    // Within the host, or to or from another device.
    finish();
    std::vector<std::byte> between(bytes);
    if (from.owner == nullptr)
      std::memcpy(between.data(), source, bytes);
    else
      owner_->check(
          cl().read(from.owner->spare_queue(), from.buffer, 1, from.offset, bytes, between.data(), 0, nullptr, nullptr),
          "copy");
    if (to.owner == nullptr) return void(std::memcpy(destination, between.data(), bytes));
    owner_->check(
        cl().write(to.owner->spare_queue(), to.buffer, 1, to.offset, bytes, between.data(), 0, nullptr, nullptr),
        "copy");
    owner_->check(cl().finish(to.owner->spare_queue()), "copy");
  }

  void fill(std::byte* destination, std::span<const std::byte> pattern, size_t count) override {
    const size_t width = pattern.size(), bytes = width * count;
    if (bytes == 0) return;
    owner_->enter();
    if (const place to = place_of(destination);
        to.owner == owner_ && std::has_single_bit(width) && width <= 128 && to.offset % width == 0)
      return submitted(cl().fill(queue(), to.buffer, pattern.data(), width, to.offset, bytes, 0, nullptr, nullptr),
                       "fill");
    std::vector<std::byte> all;
    while (all.size() < bytes) all.insert(all.end(), pattern.begin(), pattern.end());
    const std::scoped_lock lock{mutex_};
    send(destination, all.data(), bytes);
  }

  void launch(void* function, std::int64_t blocks, int threads, std::span<const std::byte> parameter) override {
    if (blocks <= 0) return;
    owner_->enter();
    const kernel& code = *static_cast<const kernel*>(function);
    const std::scoped_lock lock{mutex_};
    finish_with_this_thread();
    bool reports = false;
    for (number k = 0; k < code.buffers; ++k) {
      std::uint64_t address = 0;
      std::memcpy(&address, parameter.data() + k * sizeof address, sizeof address);
      if (address == runtime::report_address && !reports_) reports_ = std::make_shared<report_table>(*owner_, queue());
      reports = reports || address == runtime::report_address;
      set_buffer(
          code, k,
          address == runtime::report_address ? reports_->buffer() : place_of(reinterpret_cast<void*>(address)).buffer);
    }
    const std::span<const std::byte> rest = parameter.subspan(code.buffers * sizeof(std::uint64_t));
    if (parameter.size() <= runtime::most_argument_bytes)
      owner_->check(cl().set_argument(code.code, code.buffers, rest.size(), rest.data()), "launch a kernel");
    else
      set_buffer(code, code.buffers, buffer_with(rest));

    const auto group = static_cast<size_t>(threads), all = group * blocks;
    std::unique_lock<std::mutex> no_delivery;
    if (reports) no_delivery = std::unique_lock{reports_->mutex};
    submitted(cl().launch(queue(), code.code, 1, nullptr, &all, &group, 0, nullptr, nullptr), "launch a kernel");
    may_have_reports_ = may_have_reports_ || reports;
    count(counter::launches);
  }

  void run_tasks(std::int64_t /*count*/, std::function<void(std::int64_t)> /*task*/) override {
    throw internal_error("an OpenCL device runs generated code through launch");
  }

  void launch_kernel(const runtime::kernel_launch& /*launch*/) override { refuse_kernel(*owner_); }

  [[nodiscard]] std::shared_ptr<runtime::event> record() override {
    owner_->enter();
    const std::scoped_lock lock{mutex_};
    if (may_have_reports_) {
      auto look = std::make_shared<report_look>();
      look->table = reports_;
      hold(reports_->look(&look->any), look);
      last_look_ = std::move(look);
      may_have_reports_ = false;
    }
    handle event = nullptr;
    submitted(cl().marker(queue(), 0, nullptr, &event), "record an event");
    return std::make_shared<queue_event>(*owner_, event, last_look_);
  }

  [[nodiscard]] std::shared_ptr<runtime::event> record_time() override { return record(); }

  void wait_for(const std::shared_ptr<runtime::event>& point) override {
    const auto* const ours = dynamic_cast<const queue_event*>(point.get());
    if (ours == nullptr || ours->owner() != owner_) return point->wait_quietly();
    owner_->enter();
    handle const event = point->native_handle();
    submitted(cl().barrier(queue(), 1, &event, nullptr), "wait for an event");
  }

  void synchronize() override { record()->wait(); }
  [[nodiscard]] void* native_handle() const override { return queue(); }

private:
  [[nodiscard]] handle queue() const { return queue_.get(); }
  void finish() const { owner_->check(cl().finish(queue()), "finish its work"); }

  /// Without the flush, a driver may hold the command back until somebody waits.
  void submitted(status code, std::string_view doing) const {
    owner_->check(code, doing);
    owner_->check(cl().flush(queue()), doing);
  }

  void set_buffer(const kernel& code, number index, handle buffer) const {
    owner_->check(cl().set_argument(code.code, index, sizeof(handle), static_cast<const void*>(&buffer)),
                  "launch a kernel");
  }

  void finish_with_this_thread() {
    auto& own = os::per_thread<launches_of_thread>();
    if (std::ranges::none_of(own.streams, [this](const auto& each) { return each.lock().get() == this; }))
      own.streams.emplace_back(weak_from_this());
  }

  // The rest need the mutex.

  /// Keeps host memory for as long as a command uses it.
  void hold(handle until, std::shared_ptr<void> memory) {
    while (!held_.empty() && held_.front().first.done()) held_.pop_front();
    held_.emplace_back(queue_event{*owner_, until}, std::move(memory));
  }

  void write_copy(const place& to, std::span<const std::byte> bytes) {
    const auto staged = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
    handle done = nullptr;
    submitted(cl().write(queue(), to.buffer, 0, to.offset, bytes.size(), staged->data(), 0, nullptr, &done), "copy");
    hold(done, staged);
  }

  /// A small piece, such as a loop's table, does not wait for earlier work.
  void send(std::byte* destination, const std::byte* source, size_t bytes) {
    if (bytes == 0) return;
    owner_->enter();
    if (const place to = place_of(destination); to.owner == owner_ && bytes <= size_t{1} << 20)
      return write_copy(to, {source, bytes});
    transfer(destination, source, bytes);
    finish();
  }

  /// The queue is in order, so one buffer serves all launches.
  handle buffer_with(std::span<const std::byte> bytes) {
    if (bytes.size() > spill_bytes_) {
      spill_ = owner_->make_buffer(2 * bytes.size());
      spill_bytes_ = 2 * bytes.size();
    }
    write_copy({owner_, spill_.get()}, bytes);
    return spill_.get();
  }

  context* owner_;
  std::shared_ptr<void> queue_;
  std::mutex mutex_;
  std::deque<std::pair<queue_event, std::shared_ptr<void>>> held_;
  std::shared_ptr<void> spill_;
  size_t spill_bytes_ = 0;
  std::shared_ptr<report_table> reports_;
  std::shared_ptr<report_look> last_look_;
  bool may_have_reports_ = false;
};

}  // namespace

std::shared_ptr<runtime::stream> make_stream(context& owner) { return std::make_shared<queue_stream>(owner); }

void refuse_kernel(const context& owner) {
  throw device_error(fmt::format(
      "{} runs array operations, but no kernels, since OpenCL 1.2 has no C++; launch it on cpu, cuda or hip",
      owner.id()));
}

}  // namespace lockstep::opencl
