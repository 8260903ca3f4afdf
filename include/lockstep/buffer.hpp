// Memory for kernels: on a device, and on the host within the device's reach.
//
// Both kinds are handles: copies share the elements, which live until the last copy has gone and all queued work is
// done with them.
#pragma once

#include <lockstep/queue.hpp>

#include <atomic>
#include <initializer_list>
#include <iosfwd>
#include <vector>

namespace lockstep {
namespace detail {

[[nodiscard]] region allocate_on_device(const queue& home, index_t count, std::size_t element_bytes);
[[nodiscard]] region allocate_on_host(const queue& home, index_t count, std::size_t element_bytes);
[[nodiscard]] region borrow_memory(const queue& home, void* data, index_t count, std::size_t element_bytes);
[[nodiscard]] region part_of(const region& whole, index_t first, index_t count, std::size_t element_bytes);
[[nodiscard]] const queue& home_of(const region& part);

/// Set while queued work may be using a host buffer.
[[nodiscard]] const std::atomic<bool>& busy_flag(const region& part);
void wait_for_users(const region& part);

/// A buffer's bytes within the host's reach.
class host_mapping {
public:
  host_mapping(region part, bool writes);
  host_mapping(host_mapping&&) noexcept = default;
  host_mapping& operator=(host_mapping&&) = delete;
  ~host_mapping();

  [[nodiscard]] std::byte* data() const { return on_host_.data; }
  [[nodiscard]] std::size_t bytes() const { return on_host_.bytes; }

private:
  region part_;
  region on_host_;
  bool writes_;
};

/// "[1, 2, 3]"; of more than 1000 elements, the first and last three.
template <class Stream, class T>
Stream& print_elements(Stream& out, const T* elements, index_t count) {
  out << '[';
  for (index_t at = 0; at < count; ++at) {
    if (at != 0) out << ", ";
    if (count > 1000 && at == 3) {
      out << "..., ";
      at = count - 3;
    }
    if constexpr (one_of<T, signed char, unsigned char>) {
      out << +elements[at];
    } else {
      out << elements[at];
    }
  }
  out << ']';
  return out;
}

template <class T>
constexpr void check_element() {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T> && alignof(T) <= 256,
                "ls::buffer: the elements must be trivially copyable and not const, such as numbers or plain structs");
}

}  // namespace detail

/// What `buffer::map_to_host` gives. Unless T is const, what was written reaches the buffer when this goes.
template <class T>
class mapped {
public:
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(mapping_.data()); }
  [[nodiscard]] index_t size() const { return static_cast<index_t>(mapping_.bytes() / sizeof(T)); }
  [[nodiscard]] T& operator[](index_t index) const { return data()[index]; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const mapped& values) {
    return detail::print_elements(out, values.data(), values.size());
  }

private:
  friend struct detail::access;
  explicit mapped(const detail::region& part) : mapping_(part, !std::is_const_v<T>) {}

  detail::host_mapping mapping_;
};

/// Elements in a device's memory. A kernel receives it as a `span`.
template <class T>
class buffer {
public:
  using value_type = T;
  using is_lockstep_buffer = void;

  /// The elements have no known value. `home` names the device, and carries out `map_to_host` and `to_vector`.
  template <detail::integer Count>
  buffer(const lockstep::queue& home, Count size)
      : buffer(detail::allocate_on_device(home, static_cast<index_t>(size), sizeof(T))) {}

  /// A copy of the values.
  template <class Range>
    requires detail::host_range<const Range>
  buffer(const lockstep::queue& home, const Range& values) : buffer(home, std::size(values)) {
    home.copy(values, *this);
  }
  buffer(const lockstep::queue& home, std::initializer_list<T> values) : buffer(home, values.size()) {
    home.copy(values, *this);
  }

  /// Memory of the queue's device that stays the caller's, such as a result of `cudaMalloc`. Neither copies nor waits.
  template <detail::integer Count>
  [[nodiscard]] static buffer borrow(const lockstep::queue& home, T* data, Count size) {
    return buffer{detail::borrow_memory(home, data, static_cast<index_t>(size), sizeof(T))};
  }

  [[nodiscard]] index_t size() const { return static_cast<index_t>(state_.bytes / sizeof(T)); }
  [[nodiscard]] bool empty() const { return state_.bytes == 0; }
  [[nodiscard]] lockstep::queue queue() const { return detail::home_of(state_); }
  [[nodiscard]] lockstep::device device() const { return detail::home_of(state_).device(); }

  /// Shares these elements. Queues that use different parts of a buffer do not wait for each other.
  [[nodiscard]] buffer subbuffer(index_t first, index_t count) const {
    return buffer{detail::part_of(state_, first, count, sizeof(T))};
  }

  /// For a member of a struct argument, and for other libraries. Use them on the home queue: others cannot see through
  /// them to know what to wait for.
  [[nodiscard]] lockstep::span<T> span() const { return {native_handle(), size()}; }
  [[nodiscard]] T* native_handle() const { return reinterpret_cast<T*>(state_.data); }

  /// Waits for the work that uses the buffer. Until the result has gone, no queue may use these elements.
  [[nodiscard]] mapped<T> map_to_host() { return detail::access::make<mapped<T>>(state_); }
  /// Only to read, so nothing is copied back, and queues may go on reading.
  [[nodiscard]] mapped<const T> map_to_host() const { return detail::access::make<mapped<const T>>(state_); }

  [[nodiscard]] std::vector<T> to_vector() const {
    const mapped<const T> values = map_to_host();
    return std::vector<T>(values.begin(), values.end());
  }

  template <class Index>
  T& operator[](Index) const {
    static_assert(sizeof(Index) == 0,
                  "ls::buffer is device memory and cannot be indexed on the host; use map_to_host(), or copy it to an "
                  "ls::host_buffer");
    return *native_handle();
  }

private:
  friend struct detail::access;
  explicit buffer(detail::region part) : state_(std::move(part)) { detail::check_element<T>(); }

  detail::region state_;
};

template <class Range>
  requires detail::host_range<const Range>
buffer(const queue&, const Range& values) -> buffer<std::remove_cvref_t<decltype(*std::data(values))>>;

/// Host memory that a device copies to and from at full speed while the host goes on: pinned, for a GPU. Touching
/// it waits for the copies that use it.
template <class T>
class host_buffer {
public:
  using value_type = T;
  using is_lockstep_buffer = void;

  /// The elements start as zero.
  template <detail::integer Count>
  host_buffer(const queue& home, Count size)
      : host_buffer(detail::allocate_on_host(home, static_cast<index_t>(size), sizeof(T))) {}

  [[nodiscard]] index_t size() const { return static_cast<index_t>(state_.bytes / sizeof(T)); }
  [[nodiscard]] bool empty() const { return state_.bytes == 0; }

  /// A pointer or reference that is kept across a later copy does not wait for it.
  [[nodiscard]] T* data() const {
    if (busy_->load(std::memory_order_acquire)) detail::wait_for_users(state_);
    return reinterpret_cast<T*>(state_.data);
  }
  [[nodiscard]] T& operator[](index_t index) const { return data()[index]; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }

  /// Shares these elements. Touching them waits only for the copies that use them.
  [[nodiscard]] host_buffer subbuffer(index_t first, index_t count) const {
    return host_buffer{detail::part_of(state_, first, count, sizeof(T))};
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const host_buffer& values) {
    return detail::print_elements(out, values.data(), values.size());
  }

private:
  friend struct detail::access;
  explicit host_buffer(detail::region part) : state_(std::move(part)), busy_(&detail::busy_flag(state_)) {
    detail::check_element<T>();
  }

  detail::region state_;
  const std::atomic<bool>* busy_;
};

}  // namespace lockstep
