#include <lockstep/error.hpp>
#include <lockstep/queue.hpp>

#include "runtime/counters.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/profile/timer.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <cstring>

namespace lockstep {
namespace {

using detail::region;
using runtime::counter;
using runtime::direction;
using runtime::state_of;
using runtime::stream_of;

/// Whether the device's streams can access the part. False means that it is in host memory; throws if it is elsewhere.
bool reaches(device from, const region& part, std::string_view call) {
  if (!part.owner) return false;
  const device owner = part.owner->home().device();
  const bool on_host = part.owner->is_host_buffer() || !owner.is_accelerator();
  if (owner.api() == from.api() || (on_host && !from.is_accelerator())) return true;
  if (on_host) return false;
  throw value_error(fmt::format("{}: a queue of {} cannot reach a buffer of {}; use a queue of {}", call, from.id(),
                                owner.id(), owner.id()));
}

/// One side of a copy or fill.
class operand {
public:
  operand(const queue& on, const region& part, bool writes, std::string_view call)
      : stream_(stream_of(on).get()), part_(&part), queued_(reaches(on.device(), part, call)) {
    if (!part.owner) return;
    // What this queue cannot reach is read by the host, in order with the part's own queue.
    const queue& user = queued_ ? on : part.owner->home();
    if (part.owner->shared_with_arrays()) runtime::follow_default_stream(owner(), *stream_of(user));
    part.owner->begin_use(stream_of(user), part, writes, call);
    if (!queued_) part.owner->wait_for_users(part);
  }

  [[nodiscard]] bool queued() const { return queued_; }

  void submitted() const {
    if (!queued_) return;
    part_->owner->end_use(*stream_, *part_);
    if (part_->owner->shared_with_arrays()) runtime::precede_default_stream(owner(), *stream_);
  }

private:
  [[nodiscard]] runtime::device& owner() const { return state_of(part_->owner->home().device()); }

  runtime::stream* stream_;
  const region* part_;
  bool queued_;
};

}  // namespace

bool event::done() const { return point_->done(); }
void event::wait() const { point_->wait(); }
void* event::native_handle() const { return point_->native_handle(); }

double event::seconds_since(const event& start) const {
  if (start.device_ != device_) {
    throw value_error(
        fmt::format("event.seconds_since: the events are of {} and {}, whose clocks differ; record both on one device",
                    start.device_.id(), device_.id()));
  }
  start.wait();
  wait();
  return point_->seconds_since(*start.point_);
}

queue::queue() : queue(default_device()) {}
queue::queue(lockstep::device on) : queue(on, state_of(on).make_stream()) {}
queue queue::borrow(lockstep::device on, void* native_stream) {
  return {on, state_of(on).borrow_stream(native_stream)};
}

void* queue::native_handle() const { return state_.stream->native_handle(); }

void queue::copy_bytes(const region& source, const region& destination, std::size_t element_bytes) const {
  if (source.bytes != destination.bytes) {
    throw value_error(
        fmt::format("queue.copy: the source has {} elements and the destination {}; use subbuffer to copy a part",
                    source.bytes / element_bytes, destination.bytes / element_bytes));
  }
  const std::size_t bytes = source.bytes;
  if (bytes == 0 || source.data == destination.data) return;
  if (source.data < destination.data + bytes && destination.data < source.data + bytes) {
    throw value_error("queue.copy: the source and the destination overlap; copy by way of another buffer");
  }
  const operand from{*this, source, false, "queue.copy"}, to{*this, destination, true, "queue.copy"};
  runtime::stream& work = *state_.stream;
  if (from.queued() && to.queued()) {
    const bool from_host = source.owner->is_host_buffer(), to_host = destination.owner->is_host_buffer();
    direction way = direction::none;
    if (from_host != to_host) way = to_host ? direction::to_host : direction::to_device;
    const runtime::timer timed = time_copy(work, device().id(), bytes, way);
    work.transfer(destination.data, source.data, bytes);
    const auto amount = static_cast<std::int64_t>(bytes);
    if (way == direction::to_device) count(counter::bytes_to_device, amount);
    if (way == direction::to_host) count(counter::bytes_to_host, amount);
    if (!from_host && !to_host) count(counter::bytes_on_device, amount);
  } else if (to.queued()) {
    work.upload(destination.data, source.data, bytes);
  } else if (from.queued()) {
    work.download(destination.data, source.data, bytes);
  } else {
    std::memcpy(destination.data, source.data, bytes);
  }
  from.submitted();
  to.submitted();
}

void queue::fill_bytes(const region& destination, const void* element, std::size_t element_bytes) const {
  if (!destination.owner) return;  // it was moved from
  if (const lockstep::device owner = destination.owner->home().device(); owner != device()) {
    throw value_error(fmt::format("queue.fill: the buffer is of {} and the queue of {}; use a queue of {}", owner.id(),
                                  device().id(), owner.id()));
  }
  const operand target{*this, destination, true, "queue.fill"};
  state_.stream->fill(destination.data, {static_cast<const std::byte*>(element), element_bytes},
                      destination.bytes / element_bytes);
  target.submitted();
}

event queue::record() const {
  runtime::flush(state_of(device()));
  return {state_.stream->record_time(), device()};
}

void queue::wait(const event& point) const { state_.stream->wait_for(point.point_); }

void queue::synchronize() const {
  runtime::flush(state_of(device()));
  state_.stream->synchronize();
  runtime::finish(state_of(device()));
}

}  // namespace lockstep
