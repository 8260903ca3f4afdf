#include "routines/contains/contains.hpp"
#include "routines/host/elements.hpp"
#include "routines/host/tasks.hpp"

#include <atomic>

namespace lockstep::routines {
namespace {

u32 claim(u32* slot, u32 entry) {  // NOLINT(readability-non-const-parameter): the atomic writes it
  const std::atomic_ref shared{*slot};
  u32 found = shared.load(std::memory_order_relaxed);
  if (found == 0) shared.compare_exchange_strong(found, entry, std::memory_order_relaxed);
  return found;
}

template <class Element>
struct hash_table {
#include "routines/host/element_members.h"
// This needs the members.
#include "routines/contains/table.h"

  /// Calls `step` for a range of the elements. Their slots, and then the members in those, are fetched ahead, so that
  /// the cache misses overlap.
  static void with_prefetch(const contains_job& job, const void* all, i64 first, i64 last, auto step) {
    constexpr i64 ahead = 16, most_cached_bits = 16;
    const auto* const elements = static_cast<const Element*>(all);
    for (; job.position_bits > most_cached_bits && first + 2 * ahead < last; ++first) {
      __builtin_prefetch(job.slots + first_slot(&job, hash_of(elements[first + 2 * ahead])));
      const u64 hash = hash_of(elements[first + ahead]);
      const u32 entry = std::atomic_ref{job.slots[first_slot(&job, hash)]}.load(std::memory_order_relaxed);
      __builtin_prefetch(member_in(&job, entry, hash));
      step(first);
    }
    for (; first < last; ++first) step(first);
  }

  static void insert_range(const contains_job& given, i64 first, i64 last) {
    const contains_job job = given;  // which no store can change
    with_prefetch(job, job.set, first, last, [&](i64 position) { insert(&job, position); });
  }

  static void look_up_range(const contains_job& given, i64 first, i64 last) {
    const contains_job job = given;
    with_prefetch(job, job.values, first, last, [&](i64 position) { look_up(&job, position); });
  }
};

}  // namespace

ir::prepared_routine contains_on_host(const call_site& site, const kind::contains& /*asked*/) {
  const auto steps = with_signless(site.operands[0].type, []<class T>(T) {
    return std::pair{&hash_table<T>::insert_range, &hash_table<T>::look_up_range};
  });
  return prepared_contains(site, [steps, stream = &site.device.default_stream()](const contains_job& job) {
    constexpr i64 cost = 4;  // of a search, in elements of a plain loop
    run_ranges(*stream, job.set_size, cost, job, steps.first);
    run_ranges(*stream, job.count, cost, job, steps.second);
  });
}

}  // namespace lockstep::routines
