// What each kind of device supplies. routines.cpp reads a site into a job without addresses, and gives it to one.
#pragma once

#include "routines/order/jobs.hpp"
#include "routines/order/routines.hpp"
#include "runtime/backend.hpp"

namespace lockstep::order {

template <class Job>
struct runner {
  std::size_t scratch_bytes = 0;
  /// Gets the job with the addresses of the operands and the results.
  std::function<void(Job, std::byte* scratch)> run;
};

/// Hands out the parts of a routine's scratch memory.
class scratch_plan {
public:
  /// Returns the part's offset.
  std::size_t add(i64 count, std::size_t item_bytes) {
    return std::exchange(bytes_, (bytes_ + static_cast<std::size_t>(count) * item_bytes + 255) / 256 * 256);
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

private:
  std::size_t bytes_ = 0;
};

template <class T>
[[nodiscard]] T* at(std::byte* memory, std::size_t offset = 0) {
  return reinterpret_cast<T*>(memory + offset);
}

inline void clear(runtime::stream& stream, void* memory, std::size_t bytes) {
  constexpr std::byte zero[1]{};
  stream.fill(static_cast<std::byte*>(memory), zero, bytes);
}

/// As the rules of elements.hpp begin.
[[nodiscard]] inline const char* name_of(combiner how) {
  constexpr const char* names[] = {"assign",  "add",         "multiply",   "minimum",
                                   "maximum", "bitwise_and", "bitwise_or", "bitwise_xor"};
  return names[static_cast<int>(how)];
}

/// Whether a scan's partial results are `scaled` elements.
[[nodiscard]] constexpr bool is_scaled(combiner how, dtype type) {
  return how == combiner::multiply && ir::is_inexact(type);
}

/// The size of a scan's partial result.
[[nodiscard]] inline std::size_t node_bytes(combiner how, dtype type) {
  return !is_scaled(how, type) ? itemsize(type) : type == complex128 ? sizeof(scaled<c128>) : sizeof(scaled<f64>);
}

enum class search_for : std::uint8_t { insertion_points, bins, counts };

// Integers come as unsigned wherever the sign makes no difference.

namespace host {
[[nodiscard]] runner<scan_job> scan(const routines::call_site& site, scan_job job, combiner how, dtype type);
[[nodiscard]] runner<select_job> pack_mask(const routines::call_site& site);
[[nodiscard]] runner<select_job> select(const routines::call_site& site, std::size_t item_bytes);
[[nodiscard]] runner<scatter_job> scatter(const routines::call_site& site, scatter_job job, combiner how, dtype type);
[[nodiscard]] runner<sort_job> sort(const routines::call_site& site, sort_job job, dtype type, bool positions);
[[nodiscard]] runner<search_job> search(const routines::call_site& site, search_job job, search_for what, dtype type);
}  // namespace host

namespace gpu {
[[nodiscard]] runner<scan_job> scan(const routines::call_site& site, scan_job job, combiner how, dtype type);
[[nodiscard]] runner<select_job> pack_mask(const routines::call_site& site);
[[nodiscard]] runner<select_job> select(const routines::call_site& site, std::size_t item_bytes);
[[nodiscard]] runner<scatter_job> scatter(const routines::call_site& site, scatter_job job, combiner how, dtype type);
[[nodiscard]] runner<sort_job> sort(const routines::call_site& site, sort_job job, dtype type, bool positions);
[[nodiscard]] runner<search_job> search(const routines::call_site& site, search_job job, search_for what, dtype type);
}  // namespace gpu

namespace opencl {
[[nodiscard]] runner<scan_job> scan(const routines::call_site& site, scan_job job, combiner how, dtype type);
[[nodiscard]] runner<select_job> pack_mask(const routines::call_site& site);
[[nodiscard]] runner<select_job> select(const routines::call_site& site, std::size_t item_bytes);
[[nodiscard]] runner<scatter_job> scatter(const routines::call_site& site, scatter_job job, combiner how, dtype type);
[[nodiscard]] runner<sort_job> sort(const routines::call_site& site, sort_job job, dtype type, bool positions);
[[nodiscard]] runner<search_job> search(const routines::call_site& site, search_job job, search_for what, dtype type);
}  // namespace opencl

}  // namespace lockstep::order
