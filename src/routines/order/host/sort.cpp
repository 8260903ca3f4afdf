// A radix sort from the lowest byte. Threads share the rows if there are many, and otherwise each pass over a row.
#include "routines/order/host/tasks.hpp"

#include <array>
#include <numeric>

namespace lockstep::order::host {
namespace {

using digit_counts = std::array<i64, 256>;

struct host_sort : sort_job {
  void* spare[2]{};     ///< for the elements; `out` stands in for a null one
  i64* spare_places{};  ///< these hold one row, or one for each part
  digit_counts* counts{};
  i64 parts{};
  i64 row{};  ///< if the parts share one
};

/// `T` says how `Bits` are ordered.
template <class T, class Bits, bool Positions>
struct sorter {
  static constexpr int passes = sizeof(Bits);
  /// Up to here, counting the smaller keys of each element is quicker than the passes.
  static constexpr i64 short_row = sizeof(Bits) == 8 ? 96 : 128;

  struct buffers {
    Bits* elements;
    i64* places;  ///< null before the first pass
  };

  static int digit_of(Bits element, Bits flip, int pass) { return sort_key<T>(element, flip) >> 8 * pass & 255; }

  static buffers input(const host_sort& job, i64 row) {
    return {const_cast<Bits*>(static_cast<const Bits*>(job.in)) + row * job.length, nullptr};
  }

  /// Passes take turns at the two, so that the last writes number 0.
  static buffers target(const host_sort& job, i64 row, i64 spare_row, int turn) {
    Bits* const elements = job.spare[turn] != nullptr ? static_cast<Bits*>(job.spare[turn]) + spare_row * job.length
                                                      : static_cast<Bits*>(job.out) + row * job.length;
    if constexpr (!Positions) return {elements, nullptr};
    return {elements, turn == 0 ? static_cast<i64*>(job.places_out) + row * job.length
                                : job.spare_places + spare_row * job.length};
  }

  /// `next` has the place of each digit's next element.
  [[gnu::noinline]] static void distribute(buffers from, buffers to, i64 first, i64 last, Bits flip, int pass,
                                           digit_counts& next) {
    for (i64 k = first; k < last; ++k) {
      const Bits element = from.elements[k];
      const i64 place = next[digit_of(element, flip, pass)]++;
      __builtin_prefetch(to.elements + place + 64 / sizeof(Bits), 1);
      to.elements[place] = element;
      if constexpr (Positions) {
        __builtin_prefetch(to.places + place + 8, 1);
        to.places[place] = from.places != nullptr ? from.places[k] : k;
      }
    }
  }

  static void sort_by_ranks(const Bits* in, buffers to, int count, Bits flip) {
    Bits keys[short_row];
    u8 seen[short_row]{};  // equal keys so far, by their rank
    for (int k = 0; k < count; ++k) keys[k] = sort_key<T>(in[k], flip);
    for (int k = 0; k < count; ++k) {
      Bits rank = 0;
      for (int other = 0; other < count; ++other) rank += keys[other] < keys[k];
      const int place = static_cast<int>(rank) + seen[rank]++;
      if constexpr (Positions)
        to.places[place] = k;
      else
        to.elements[place] = in[k];
    }
  }

  static void sort_row(const host_sort& job, i64 row, i64 part) {
    const auto flip = static_cast<Bits>(job.flip);
    buffers from = input(job, row);
    if (job.length <= short_row)
      return sort_by_ranks(from.elements, target(job, row, part, 0), static_cast<int>(job.length), flip);
    digit_counts counts[passes]{};
    for (i64 k = 0, length = job.length; k < length; ++k) {
      const Bits key = sort_key<T>(from.elements[k], flip);
      for (int pass = 0; pass < passes; ++pass) ++counts[pass][key >> 8 * pass & 255];
    }
    int needed[passes]{}, left = 0;  // a byte that all keys share needs no pass
    for (int pass = passes - 1; pass >= 0; --pass)
      if (counts[pass][digit_of(from.elements[0], flip, pass)] != job.length) needed[left++] = pass;
    for (left = std::max(left, 1) - 1; left >= 0; --left) {
      digit_counts& next = counts[needed[left]];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), i64{0});
      const buffers to = target(job, row, part, left % 2);
      distribute(from, to, 0, job.length, flip, needed[left], next);
      from = to;
    }
  }

  static void sort_rows(const host_sort& job, i64 part) {
    for (i64 row = start_of(part, job.parts, job.rows); row < start_of(part + 1, job.parts, job.rows); ++row)
      sort_row(job, row, part);
  }

  static buffers source(const host_sort& job) {
    return job.pass == 0 ? input(job, job.row) : target(job, job.row, 0, (passes - job.pass) % 2);
  }

  static void count_part(const host_sort& job, i64 part) {
    digit_counts counts[2]{};  // in turn, since equal digits wait for each other
    const Bits* const elements = source(job).elements;
    const int pass = job.pass;
    const auto flip = static_cast<Bits>(job.flip);
    for (i64 k = start_of(part, job.parts, job.length), last = start_of(part + 1, job.parts, job.length); k < last; ++k)
      ++counts[k & 1][digit_of(elements[k], flip, pass)];
    std::ranges::transform(counts[0], counts[1], job.counts[part].begin(), std::plus{});
  }

  static void distribute_part(const host_sort& job, i64 part) {
    digit_counts next{}, all{};
    for (i64 other = 0; other < job.parts; ++other) {
      if (other == part) next = all;
      for (int digit = 0; digit < 256; ++digit) all[digit] += job.counts[other][digit];
    }
    for (i64 digit = 0, start = 0; digit < 256; start += all[digit++]) next[digit] += start;
    distribute(source(job), target(job, job.row, 0, (passes - 1 - job.pass) % 2), start_of(part, job.parts, job.length),
               start_of(part + 1, job.parts, job.length), static_cast<Bits>(job.flip), job.pass, next);
  }
};

struct sort_steps {
  using step = void (*)(const host_sort&, i64 part);
  step sort_rows, count_part, distribute_part;
};

template <class T, class Bits>
sort_steps steps_for(bool positions) {
  using P = sorter<T, Bits, true>;
  using E = sorter<T, Bits, false>;
  return positions ? sort_steps{P::sort_rows, P::count_part, P::distribute_part}
                   : sort_steps{E::sort_rows, E::count_part, E::distribute_part};
}

}  // namespace

runner<sort_job> sort(const ir::routine_site& site, sort_job job, dtype type, bool positions) {
  const sort_steps steps =
      type == float32   ? steps_for<f32, u32>(positions)
      : type == float64 ? steps_for<f64, u64>(positions)
                        : with_unsigned(itemsize(type), [&]<class T>(T) { return steps_for<T, T>(positions); });
  const i64 by_rows = std::min(job.rows, parts_for(site, 8 * job.rows * job.length));
  const i64 within_row = parts_for(site, 4 * job.length);
  const bool shares_rows = within_row > 2 * by_rows || (within_row > 1 && by_rows == 1);
  const i64 parts = shares_rows ? within_row : by_rows, spare = (shares_rows ? 1 : parts) * job.length;
  scratch_plan plan;
  const std::size_t first = plan.add(positions ? spare : 0, itemsize(type)), second = plan.add(spare, itemsize(type)),
                    places = plan.add(positions ? spare : 0, sizeof(i64)),
                    counts = plan.add(parts, sizeof(digit_counts));
  return {plan.bytes(), [=, stream = &site.device.default_stream()](sort_job given, std::byte* scratch) {
            host_sort now{given,
                          {positions ? scratch + first : nullptr, scratch + second},
                          at<i64>(scratch, places),
                          at<digit_counts>(scratch, counts),
                          parts};
            const auto run = [&](sort_steps::step step) {
              stream->run_tasks(parts, [now, step](i64 part) { step(now, part); });
            };
            if (!shares_rows) return run(steps.sort_rows);
            for (; now.row < now.rows; ++now.row) {
              for (now.pass = 0; now.pass < ir::bytes_of(type); ++now.pass) {
                run(steps.count_part);
                run(steps.distribute_part);
              }
            }
          }};
}

}  // namespace lockstep::order::host
