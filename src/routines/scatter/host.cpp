// No two threads write one place. They split the terms where each can have tables of its own, and else the slots.
#include "routines/host/elements.hpp"
#include "routines/host/tasks.hpp"
#include "routines/scatter/exact_sum.hpp"
#include "routines/scatter/scatter.hpp"

#include <atomic>

namespace lockstep::routines {
namespace {

struct host_scatter : scatter_job {
  bool wide_offsets{};
  i64 copies = 1;  ///< of the tables, each for a range of the terms
  i64 owners = 1;  ///< of each copy, each with a range of the slots
};

/// Some of a task's terms, in order. Passing these on leaves few loops that depend on the type.
struct batch {
  static constexpr int capacity = 512;
  int count;
  i64 copy;
  i64 terms[capacity], slots[capacity];
};

using batch_step = void (*)(const host_scatter&, const batch&);
using slot_step = void (*)(const host_scatter&, i64, i64);

template <class Offset>
void collect(const Offset* offsets, i64 first, i64 last, i64 low, i64 high, batch& into) {
  int count = 0;
  for (i64 term = first; term < last; ++term) {
    const i64 offset = offsets[term];
    into.terms[count] = term;
    into.slots[count] = offset;
    count += static_cast<u64>(offset - low) < static_cast<u64>(high - low);
  }
  into.count = count;
}

void run_batches(runtime::stream& stream, const host_scatter& job, batch_step step) {
  stream.run_tasks(job.copies * job.owners, [job, step](i64 task) {
    if (is_disabled(&job)) return;
    batch some;
    some.copy = task / job.owners;
    const i64 owner = task % job.owners, end = start_of(some.copy + 1, job.copies, job.terms);
    const i64 low = start_of(owner, job.owners, job.slots), high = start_of(owner + 1, job.owners, job.slots);
    for (i64 first = start_of(some.copy, job.copies, job.terms); first < end; first += batch::capacity) {
      const i64 last = std::min(first + batch::capacity, end);
      if (job.wide_offsets)
        collect(static_cast<const i64*>(job.offsets), first, last, low, high, some);
      else
        collect(static_cast<const i32*>(job.offsets), first, last, low, high, some);
      step(job, some);
    }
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
  slot_step open, close;

  template <class Real, int Parts>
  static sum_steps of() {
    using S = summer<Real, Parts>;
    return {S::measure, S::deposit, S::open, S::close};
  }
};

/// Each owner reads all offsets, which pays only where the slots miss the cache.
i64 owners_for(i64 threads, i64 table_bytes) { return table_bytes > (1 << 20) ? threads : 1; }

i64 copies_for(i64 threads, const scatter_job& job) { return std::clamp<i64>(job.terms / job.slots / 2, 1, threads); }

ir::prepared_routine add_exactly(const call_site& site, const scatter_job& job, dtype type) {
  const sum_steps steps = type == float32     ? sum_steps::of<f32, 1>()
                          : type == float64   ? sum_steps::of<f64, 1>()
                          : type == complex64 ? sum_steps::of<f32, 2>()
                                              : sum_steps::of<f64, 2>();
  const bool hashed = job.hash_shift != 0, wide = site.operands[1].type == int64;
  const i64 threads = parts_for(site, job.terms), copies = copies_for(threads, job);
  const i64 owners = owners_for(threads / copies, job.slots * 3 * ir::bytes_of(type));
  scratch_plan plan;
  const std::size_t keys = plan.add(hashed ? job.slots : 0, sizeof(u64)),
                    scales = plan.add(copies * job.slots * ir::part_count(type), sizeof(u32)),
                    tallies = plan.add(copies * job.slots, 2 * itemsize(type)),
                    slots = plan.add(hashed ? job.terms : 0, sizeof(i64));
  return {plan.bytes(), [=, stream = &site.device.default_stream()](const ir::routine_arguments& given) {
            std::byte* const scratch = given.scratch;
            host_scatter now{with_addresses(job, given), wide, copies, owners};
            now.scales = at<u32>(scratch, scales);
            now.tallies = at<u64>(scratch, tallies);
            clear(*stream, scratch, tallies);
            if (hashed) {
              now.keys = at<u64>(scratch, keys);
              run_ranges(*stream, now.terms, 8, hashing{now, at<i64>(scratch, slots)}, find_slots);
              now.offsets = scratch + slots;
              now.wide_offsets = true;
            }
            run_batches(*stream, now, steps.measure);
            run_ranges(*stream, now.slots, copies, now, steps.open);
            run_batches(*stream, now, steps.deposit);
            run_ranges(*stream, now.slots, copies, now, steps.close);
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
  if (how == combiner::add && ir::is_inexact(type)) return add_exactly(site, job, type);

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
              run_ranges(*stream, now.slots, copies, now, add_tallies);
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
