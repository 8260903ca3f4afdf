// No two threads write one place. They split the terms where each can have tables of its own, and else the slots.
#include "routines/host/elements.hpp"
#include "routines/host/tasks.hpp"
#include "routines/scatter/exact_sum.hpp"
#include "routines/scatter/scatter.hpp"

#include <atomic>
#include <limits>

namespace lockstep::routines {
namespace {

/// Fewer would put the copies of several threads into one cache line.
constexpr i64 least_slots = 256;

struct slot_range {
  i64 low, high;
};

struct host_scatter : scatter_job {
  bool wide_offsets{};
  i64 copies = 1;  ///< of the tables, each for a range of the terms
  i64 owners = 1;  ///< of each copy, each with a range of the slots
  i64 threads = copies * owners;
  i64 cell_bytes{};
  slot_range* reached{};  ///< by each thread's share of the terms; null if that was not found
  i64 first_offset{};     ///< of slot 0
};

/// Each owner reads all offsets, which pays only where the slots miss the cache.
i64 owners_for(i64 threads, i64 table_bytes) { return table_bytes > (1 << 20) ? threads : 1; }

i64 copies_for(i64 threads, const scatter_job& job) { return std::clamp<i64>(job.terms / job.slots / 2, 1, threads); }

/// Of an exact sum, which keeps a scale and limbs for each cell.
i64 table_bytes(const host_scatter& job) { return job.slots * 3 * job.cell_bytes; }

template <class Offset>
slot_range range_of(const Offset* offsets, i64 first, i64 last) {
  using Unsigned = std::make_unsigned_t<Offset>;  // as which a negative offset is never the least
  Unsigned least = std::numeric_limits<Offset>::max();
  Offset most = -1;
  for (i64 term = first; term < last; ++term) {
    least = std::min(least, static_cast<Unsigned>(offsets[term]));
    most = std::max(most, offsets[term]);
  }
  return {static_cast<i64>(least), i64{most} + 1};
}

void find_reached(const host_scatter& job, i64 part) {
  const i64 first = start_of(part, job.threads, job.terms);
  const i64 last = is_disabled(&job) ? first : start_of(part + 1, job.threads, job.terms);
  job.reached[part] = job.wide_offsets ? range_of(static_cast<const i64*>(job.offsets), first, last)
                                       : range_of(static_cast<const i32*>(job.offsets), first, last);
}

/// The job with slots for only the cells that its terms reach. Where those are few, as under a narrow beam, the same
/// memory then holds a copy of the tables for each thread.
host_scatter narrowed(host_scatter job) {
  if (job.reached == nullptr) return job;
  slot_range all{job.slots - 1, 0};
  for (const slot_range each : std::span{job.reached, static_cast<std::size_t>(job.threads)})
    all = {std::min(all.low, each.low), std::max(all.high, each.high)};
  const i64 room = job.copies * job.slots;
  job.first_offset = all.low;
  job.cells = static_cast<std::byte*>(job.cells) + all.low * job.cell_bytes;
  job.slots = std::min(std::max(all.high - all.low, least_slots), job.slots - all.low);
  job.copies = std::min(copies_for(job.threads, job), room / job.slots);
  job.owners = owners_for(job.threads / job.copies, table_bytes(job));
  return job;
}

/// Some of a task's terms, in order. Passing these on leaves few loops that depend on the type.
struct batch {
  static constexpr int capacity = 512;
  int count;
  i64 copy;
  i64 terms[capacity], slots[capacity];
};

using batch_step = void (*)(const host_scatter&, const batch&);
using slot_step = void (*)(const host_scatter&, i64, i64);

/// Adds the terms whose offsets lie in the range. The batch has room for all.
template <class Offset>
void collect(const host_scatter& job, i64 first, i64 last, slot_range own, batch& into) {
  const auto* const offsets = static_cast<const Offset*>(job.offsets);
  const i64 first_offset = job.first_offset;
  int count = into.count;
  for (i64 term = first; term < last; ++term) {
    const i64 slot = offsets[term] - first_offset;
    into.terms[count] = term;
    into.slots[count] = slot;
    count += static_cast<u64>(slot - own.low) < static_cast<u64>(own.high - own.low);
  }
  into.count = count;
}

void run_batches(runtime::stream& stream, const host_scatter& whole, batch_step step) {
  stream.run_tasks(whole.threads, [whole, step](i64 task) {
    const host_scatter job = narrowed(whole);
    if (is_disabled(&job) || task >= job.copies * job.owners) return;
    batch some;
    some.copy = task / job.owners;
    const i64 owner = task % job.owners, end = start_of(some.copy + 1, job.copies, job.terms);
    const slot_range own{start_of(owner, job.owners, job.slots), start_of(owner + 1, job.owners, job.slots)};
    for (i64 first = start_of(some.copy, job.copies, job.terms); first < end;) {
      // Prefetching begins anew in each batch, so each is well filled.
      for (some.count = 0; first < end && some.count < batch::capacity * 3 / 4;) {
        const i64 last = std::min(first + batch::capacity - some.count, end);
        (job.wide_offsets ? collect<i64> : collect<i32>)(job, std::exchange(first, last), last, own, some);
      }
      step(job, some);
    }
  });
}

void run_slots(runtime::stream& stream, const host_scatter& whole, slot_step step) {
  const i64 parts = std::clamp<i64>(whole.slots * whole.copies / task_elements, 1, 256);
  stream.run_tasks(parts, [=](i64 part) {
    const host_scatter job = narrowed(whole);
    step(job, start_of(part, parts, job.slots), start_of(part + 1, parts, job.slots));
  });
}

template <class Rule, class T>
void merge(const host_scatter& job, const batch& some) {
  T* const cells = static_cast<T*>(job.cells);
  const T* const values = static_cast<const T*>(job.values);
  const i64 step = job.value_step;
  for (int k = 0, count = some.count; k < count; ++k)
    cells[some.slots[k]] = Rule::of(cells[some.slots[k]], values[some.terms[k] * step]);
}

struct hashing : host_scatter {
  i64* slot_of_term;
};

void find_slots(const hashing& job, i64 first, i64 last) {
  if (is_disabled(&job)) return;
  for (i64 term = first; term < last; ++term) {
    const i64 offset =
        job.wide_offsets ? static_cast<const i64*>(job.offsets)[term] : static_cast<const i32*>(job.offsets)[term];
    i64 slot = offset < 0 ? -1 : first_probe(&job, offset);
    for (const u64 key = offset + 1; slot >= 0; slot = (slot + 1) & (job.slots - 1)) {
      u64 found = 0;
      if (std::atomic_ref{static_cast<u64*>(job.keys)[slot]}.compare_exchange_strong(found, key) || found == key) break;
    }
    job.slot_of_term[term] = slot;
  }
}

/// Of a type with that many real parts, each of which has a scale and limbs of its own.
template <class Real, int Parts>
struct summer {
  using sum = exact_sum<Real>;
  using limbs = typename sum::limbs;

  static void add(limbs& to, const limbs& more) {
    for (int k = 0; k < sum::limb_count; ++k) to.of[k] += more.of[k];
  }

  /// `work(place, value)` reads the tables at that place.
  template <class Work>
  static void for_each_part(const host_scatter& job, const batch& some, Work work, const auto*... tables) {
    const Real* const values = static_cast<const Real*>(job.values);
    const i64 step = job.value_step * Parts;
    for (int k = 0, count = some.count; k < count; ++k) {
      (__builtin_prefetch(tables + some.slots[std::min(k + 24, count - 1)] * Parts), ...);
      for (int part = 0; part < Parts; ++part) work(some.slots[k] * Parts + part, values[some.terms[k] * step + part]);
    }
  }

  static void clear_scales(const host_scatter& job, i64 first, i64 last) {
    for (i64 copy = 0; copy < job.copies; ++copy)
      std::fill_n(job.scales + (copy * job.slots + first) * Parts, (last - first) * Parts, u32{sum::untouched});
  }

  static void measure(const host_scatter& job, const batch& some) {
    u32* const scales = job.scales + some.copy * job.slots * Parts;
    const auto raise = [scales](i64 place, Real value) {
      scales[place] = std::max(scales[place], sum::scale_of(value));
    };
    for_each_part(job, some, raise, scales);
  }

  static Real& cell_at(const host_scatter& job, i64 place) {
    const i64 slot = place / Parts;
    const i64 cell = job.keys != nullptr ? static_cast<const i64*>(job.keys)[slot] - 1 : slot;
    return static_cast<Real*>(job.cells)[cell * Parts + place % Parts];
  }

  /// Leaves the scales in the first copy, and makes each old value the first term.
  static void open(const host_scatter& job, i64 first, i64 last) {
    auto* const totals = reinterpret_cast<limbs*>(job.tallies);
    for (i64 place = first * Parts, size = job.slots * Parts; place < last * Parts; ++place) {
      u32& scale = job.scales[place];
      for (i64 copy = 1; copy < job.copies; ++copy) {
        scale = std::max(scale, job.scales[copy * size + place]);
        totals[copy * size + place] = {};
      }
      if (scale == sum::untouched) continue;
      scale = std::max(scale, sum::scale_of(cell_at(job, place)));
      totals[place] = sum::split(cell_at(job, place), scale, static_cast<int>(job.limb_width));
    }
  }

  static void deposit(const host_scatter& job, const batch& some) {
    limbs* const totals = reinterpret_cast<limbs*>(job.tallies) + some.copy * job.slots * Parts;
    const auto add_term = [totals, scales = job.scales, width = static_cast<int>(job.limb_width)](
                              i64 place, Real value) { add(totals[place], sum::split(value, scales[place], width)); };
    for_each_part(job, some, add_term, job.scales, totals);
  }

  static void close(const host_scatter& job, i64 first, i64 last) {
    const auto* const totals = reinterpret_cast<const limbs*>(job.tallies);
    for (i64 place = first * Parts; place < last * Parts; ++place) {
      if (job.scales[place] == sum::untouched) continue;
      limbs total{};
      for (i64 copy = 0; copy < job.copies; ++copy) add(total, totals[copy * job.slots * Parts + place]);
      cell_at(job, place) = sum::rounded(total, job.scales[place], static_cast<int>(job.limb_width));
    }
  }
};

struct sum_steps {
  batch_step measure, deposit;
  slot_step clear_scales, open, close;

  template <class Real, int Parts>
  static sum_steps of() {
    using S = summer<Real, Parts>;
    return {S::measure, S::deposit, S::clear_scales, S::open, S::close};
  }
};

ir::prepared_routine add_exactly(const call_site& site, const scatter_job& job, dtype type) {
  const sum_steps steps = type == float32     ? sum_steps::of<f32, 1>()
                          : type == float64   ? sum_steps::of<f64, 1>()
                          : type == complex64 ? sum_steps::of<f32, 2>()
                                              : sum_steps::of<f64, 2>();
  const bool hashed = job.hash_shift != 0;
  const i64 threads = parts_for(site, job.terms), copies = copies_for(threads, job);
  host_scatter extents{job, site.operands[1].type == int64, copies, 1, threads, ir::bytes_of(type)};
  extents.owners = owners_for(threads / copies, table_bytes(extents));
  const bool narrows = !hashed && copies < threads;
  scratch_plan plan;
  const std::size_t keys = plan.add(hashed ? job.slots : 0, sizeof(u64)),
                    scales = plan.add(copies * job.slots * ir::part_count(type), sizeof(u32)),
                    tallies = plan.add(copies * job.slots, 2 * itemsize(type)),
                    slots = plan.add(hashed ? job.terms : 0, sizeof(i64)),
                    reached = plan.add(narrows ? threads : 0, sizeof(slot_range));
  return {plan.bytes(), [=, stream = &site.device.default_stream()](const ir::routine_arguments& given) {
            std::byte* const scratch = given.scratch;
            host_scatter now = extents;
            static_cast<scatter_job&>(now) = with_addresses(job, given);
            now.scales = at<u32>(scratch, scales);
            now.tallies = at<u64>(scratch, tallies);
            if (hashed) {
              now.keys = at<u64>(scratch, keys);
              clear(*stream, now.keys, scales - keys);
              run_ranges(*stream, now.terms, 8, hashing{now, at<i64>(scratch, slots)}, find_slots);
              now.offsets = scratch + slots;
              now.wide_offsets = true;
            } else if (narrows) {
              now.reached = at<slot_range>(scratch, reached);
              stream->run_tasks(threads, [now](i64 part) { find_reached(now, part); });
            }
            run_slots(*stream, now, steps.clear_scales);
            run_batches(*stream, now, steps.measure);
            run_slots(*stream, now, steps.open);
            run_batches(*stream, now, steps.deposit);
            run_slots(*stream, now, steps.close);
          }};
}

void tally(const host_scatter& job, const batch& some) {
  host_scatter own = job;
  own.cells = job.tallies + some.copy * job.slots;
  merge<add_rule, u64>(own, some);
}

void add_tallies(const host_scatter& job, i64 first, i64 last) {
  for (i64 copy = 0; copy < job.copies; ++copy)
    for (i64 slot = first; slot < last; ++slot)
      static_cast<u64*>(job.cells)[slot] += job.tallies[copy * job.slots + slot];
}

}  // namespace

ir::prepared_routine scatter_on_host(const call_site& site, const kind::scatter& asked) {
  const combiner how = asked.how;
  const dtype type = combined_type(how, site.operands[0].type);
  scatter_job job = scatter_job_at(site);
  if (how == combiner::add && ir::is_inexact(type)) return for_each_set(site, add_exactly(site, job, type));

  job.slots = site.operands[0].shape->size;  // only exact sums keep anything for each slot
  runtime::stream* const stream = &site.device.default_stream();
  const bool wide = site.operands[1].type == int64;
  const i64 threads = parts_for(site, job.terms), copies = copies_for(threads, job);
  if (how == combiner::add && type == uint64 && copies > 1) {
    const std::size_t bytes = static_cast<std::size_t>(copies * job.slots) * sizeof(u64);
    return {bytes, [=](const ir::routine_arguments& given) {
              host_scatter now{with_addresses(job, given), wide, copies};
              now.tallies = at<u64>(given.scratch);
              clear(*stream, now.tallies, bytes);
              run_batches(*stream, now, tally);
              run_slots(*stream, now, add_tallies);
            }};
  }
  const batch_step step = how == combiner::assign
                              ? with_signless(type, []<class T>(T) { return &merge<assign_rule, T>; })
                              : with_rule(how, type, []<class Rule, class T>(Rule, T) { return &merge<Rule, T>; });
  const i64 owners = owners_for(threads, job.slots * ir::bytes_of(type));
  return {.run = [=](const ir::routine_arguments& given) {
    run_batches(*stream, {with_addresses(job, given), wide, 1, owners}, step);
  }};
}

}  // namespace lockstep::routines
