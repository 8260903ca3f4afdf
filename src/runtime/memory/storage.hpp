// The memory behind a buffer, and which queues have used which parts of it.
//
// A launch only notes its use. An event is recorded when a second queue, or the host, needs the same bytes, so a
// program with one queue pays for none.
#pragma once

#include <lockstep/queue.hpp>

#include "runtime/backend.hpp"

#include <atomic>
#include <mutex>

namespace lockstep::runtime {

[[nodiscard]] inline const std::shared_ptr<stream>& stream_of(const queue& handle) {
  return detail::access::state(handle).stream;
}

class storage {
public:
  enum class kind : std::uint8_t { device, host, borrowed };

  storage(queue home, std::shared_ptr<memory> block, kind of);
  storage(const storage&) = delete;
  storage& operator=(const storage&) = delete;
  ~storage();

  [[nodiscard]] const queue& home() const { return home_; }
  [[nodiscard]] bool is_host_buffer() const { return kind_ == kind::host; }

  /// Makes `user` wait for the other streams' work that this use must follow. `call` is for the error if the part is
  /// mapped.
  void begin_use(const std::shared_ptr<stream>& user, const detail::region& part, bool writes, std::string_view call);
  /// After the work has been submitted.
  void end_use(stream& user, const detail::region& part);
  /// Waits on the host for all work on the part, and throws what went wrong in it.
  void wait_for_users(const detail::region& part);
  [[nodiscard]] const std::atomic<bool>& busy() const { return busy_; }

  void map(const detail::region& part, bool writes);
  void unmap(const detail::region& part, bool writes);
  void refuse_if_mapped(const detail::region& part, bool writes, std::string_view call);

  /// Hands the memory to the array layer. From now on, all use of it is in order with the default stream.
  [[nodiscard]] std::shared_ptr<memory> share_with_arrays();
  [[nodiscard]] bool shared_with_arrays() const { return shared_; }

private:
  struct byte_range {
    const std::byte* first = nullptr;
    const std::byte* last = nullptr;
    bool writes = false;

    [[nodiscard]] bool conflicts_with(const byte_range& other) const {
      return (writes || other.writes) && first < other.last && other.first < last;
    }
    friend bool operator==(const byte_range&, const byte_range&) = default;
  };

  struct use {
    byte_range bytes;
    std::shared_ptr<stream> user;
    std::shared_ptr<event> end;      ///< null until someone needs it
    std::shared_ptr<stream> waiter;  ///< has been told to wait for `end` already

    const std::shared_ptr<event>& end_point() {
      if (!end) end = user->mark();
      return end;
    }
  };

  [[nodiscard]] static byte_range range_of(const detail::region& part, bool writes) {
    return {part.data, part.data + part.bytes, writes};
  }
  void refuse_if_mapped(const byte_range& wanted, std::string_view call) const;
  void merge_uses();

  queue home_;
  std::shared_ptr<memory> block_;
  kind kind_;
  std::atomic<bool> busy_{false};
  std::atomic<bool> shared_{false};

  std::mutex mutex_;
  std::vector<use> uses_;
  std::vector<byte_range> mappings_;
};

/// Puts what `user` is given next after the calling thread's arrays and all else on the device's default stream.
void follow_default_stream(device& owner, stream& user);
/// Puts what the default stream is given next after all that `user` has been given.
void precede_default_stream(device& owner, stream& user);

}  // namespace lockstep::runtime
