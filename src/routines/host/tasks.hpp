// Sharing a routine's work among the pool's threads.
#pragma once

#include "routines/call_site.hpp"
#include "routines/portable.hpp"

#include <algorithm>

namespace lockstep::routines {

/// Elements that repay a task of their own.
inline constexpr i64 task_elements = 1 << 15;

/// Into how many parts to cut that many elements: at most one for each thread.
[[nodiscard]] inline i64 parts_for(const call_site& site, i64 elements) {
  return std::clamp<i64>(elements / task_elements, 1, site.device.target().workers);
}

[[nodiscard]] inline i64 start_of(i64 part, i64 parts, i64 count) {
  return part * (count / parts) + std::min(part, count % parts);
}

/// Queues `work(job, first, last)` for ranges that cover `count` items, of `elements` each.
template <class Job>
void run_ranges(runtime::stream& stream, i64 count, i64 elements, const Job& job, void (*work)(const Job&, i64, i64)) {
  const i64 parts = std::clamp<i64>(count * elements / task_elements, 1, std::min<i64>(count, 256));
  stream.run_tasks(parts, [=](i64 part) { work(job, start_of(part, parts, count), start_of(part + 1, parts, count)); });
}

}  // namespace lockstep::routines
