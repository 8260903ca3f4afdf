// Highway's vector sort where equal elements cannot be told apart, and otherwise a radix sort, which is stable. Threads
// share the rows if these are many or short. A long row is first split into buckets by a sample of its keys, so that
// threads can share those, and each fits a cache.
#include "ir/wide_vectors.hpp"
#include "routines/host/elements.hpp"
#include "routines/host/tasks.hpp"
#include "routines/scratch.hpp"
#include "routines/sort/sort.hpp"
#include "routines/sort/vector_sort.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace lockstep::routines {
namespace {

using digit_counts = std::array<i64, digits>;

template <class Element>
struct sort_keys {
#include "routines/host/element_members.h"
#include "routines/sort/key.h"
};

template <class T, class Bits>
Bits sort_key(Bits element, Bits flip) {
  return sort_keys<T>::sort_key(element, flip, std::floating_point<T>);
}

/// Up to here, counting the smaller keys of each element is quicker than passes.
constexpr int short_row = 128;

/// `keys` and `ranks` have room for a multiple of 16.
template <class Key>
[[gnu::always_inline]] inline void count_smaller_keys(const Key* keys, Key* ranks, int count) {
  using lanes [[gnu::vector_size(32)]] = Key;
  constexpr int width = sizeof(lanes) / sizeof(Key);
  for (int first = 0; first < count; first += 2 * width) {
    lanes low, high, low_ranks{}, high_ranks{};
    std::memcpy(&low, keys + first, sizeof low);
    std::memcpy(&high, keys + first + width, sizeof high);
    for (int other = 0; other < count; ++other) {
      low_ranks -= low > keys[other];
      high_ranks -= high > keys[other];
    }
    std::memcpy(ranks + first, &low_ranks, sizeof low);
    std::memcpy(ranks + first + width, &high_ranks, sizeof high);
  }
}

LOCKSTEP_WIDE_VECTORS void rank(const i32* keys, i32* ranks, int count) { count_smaller_keys(keys, ranks, count); }
LOCKSTEP_WIDE_VECTORS void rank(const i64* keys, i64* ranks, int count) { count_smaller_keys(keys, ranks, count); }

/// Gives rising keys rising buckets, which hold about equal shares of a sample.
class splitter {
public:
  static constexpr int sample_size = 4096;

  void fit(std::span<u64, sample_size> sample) {
    constexpr int outliers = sample_size / digits;
    std::ranges::sort(sample);
    low_ = sample[outliers];
    shift_ = std::max(static_cast<int>(std::bit_width(sample[sample_size - outliers] - low_)) - cell_bits, 0);
    for (u64 cell = 0, passed = 0; cell < buckets_.size(); ++cell) {
      while (passed < sample_size - 1 && cell_of(sample[passed]) < cell) ++passed;
      buckets_[cell] = static_cast<u8>(passed / outliers);
    }
  }

  [[nodiscard]] int bucket_of(u64 key) const { return buckets_[cell_of(key)]; }

private:
  static constexpr int cell_bits = 14;

  [[nodiscard]] u64 cell_of(u64 key) const {
    return std::min<u64>((std::max(key, low_) - low_) >> shift_, buckets_.size() - 1);
  }

  u64 low_;
  int shift_;
  std::array<u8, 1 << cell_bits> buckets_;
};

struct host_sort : sort_job {
  // Each of these holds the row that is being split, or one row for each part.
  void* unwanted{};  ///< stands in for `out` if only positions are wanted
  void* spare{};
  i64* spare_positions{};

  i64 parts{};
  i64 row{};
  splitter* split{};
  digit_counts* counts{};  ///< of each part's buckets
};

/// `T` says how `Bits` are ordered.
template <class T, class Bits, bool Positions>
struct sorter {
  struct buffers {
    Bits* elements;
    i64* positions;  ///< null if each element is still at its own

    [[nodiscard]] buffers after(i64 count) const { return {elements + count, Positions ? positions + count : nullptr}; }
    [[nodiscard]] i64 position(i64 k) const { return positions != nullptr ? positions[k] : k; }
  };

  static buffers input(const host_sort& job, i64 row) {
    return {const_cast<Bits*>(static_cast<const Bits*>(job.in)) + row * job.length, nullptr};
  }
  static buffers output(const host_sort& job, i64 row, i64 part) {
    if constexpr (!Positions) return {static_cast<Bits*>(job.out) + row * job.length, nullptr};
    return {static_cast<Bits*>(job.unwanted) + part * job.length,
            static_cast<i64*>(job.positions_out) + row * job.length};
  }
  static buffers spare(const host_sort& job, i64 part) {
    return buffers{static_cast<Bits*>(job.spare), job.spare_positions}.after(part * job.length);
  }

  template <class Digit>
  static digit_counts count_digits(const Bits* elements, i64 first, i64 last, Digit digit_of) {
    digit_counts counts{};
    for (i64 k = first; k < last; ++k) ++counts[digit_of(elements[k])];
    return counts;
  }

  /// `next` has the place of each digit's next element.
  template <class Digit>
  static void distribute(buffers from, buffers to, i64 first, i64 last, digit_counts& next, Digit digit_of) {
    for (i64 k = first; k < last; ++k) {
      const Bits element = from.elements[k];
      const i64 place = next[digit_of(element)]++;
      __builtin_prefetch(to.elements + place + 64 / sizeof(Bits), 1);
      to.elements[place] = element;
      if constexpr (Positions) {
        __builtin_prefetch(to.positions + place + 8, 1);
        to.positions[place] = from.position(k);
      }
    }
  }

  static void sort_by_ranks(buffers from, buffers to, int count, Bits flip) {
    using Key = std::conditional_t<sizeof(Bits) == 8, i64, i32>;  // vectors compare only signed numbers
    alignas(64) Key keys[short_row + 16], ranks[short_row];
    u8 seen[short_row]{};  // equal keys so far, by their rank
    for (int k = 0; k < count; ++k)
      keys[k] = static_cast<Key>(sort_key<T>(from.elements[k], flip)) ^ std::numeric_limits<Key>::min();
    std::fill_n(keys + count, 16, 0);
    rank(keys, ranks, count);
    for (int k = 0; k < count; ++k) {
      const i64 place = ranks[k] + seen[ranks[k]]++;
      if constexpr (Positions)
        to.positions[place] = from.position(k);
      else
        to.elements[place] = from.elements[k];
    }
  }

  /// Sorts by as many of the highest bytes as should leave an element `ties` others that share them. Returns whether
  /// those were all that differ.
  static bool sort_by_bytes(buffers from, buffers to, buffers other, i64 count, Bits flip, double ties) {
    const auto byte_at = [flip](int shift) {
      return [flip, shift](Bits element) { return sort_key<T>(element, flip) >> shift & 255; };
    };
    Bits differing = 1;
    const Bits first_key = sort_key<T>(from.elements[0], flip);
    for (i64 k = 0; k < count; ++k) differing |= sort_key<T>(from.elements[k], flip) ^ first_key;

    digit_counts counts[sizeof(Bits)];
    int shifts[sizeof(Bits)], passes = 0;
    for (auto sharing = static_cast<double>(count); differing != 0 && sharing > ties; ++passes) {
      shifts[passes] = std::max(static_cast<int>(std::bit_width(differing)) - 8, 0);
      differing &= static_cast<Bits>((Bits{1} << shifts[passes]) - 1);
      counts[passes] = count_digits(from.elements, 0, count, byte_at(shifts[passes]));
      double pairs = 0;
      for (i64 start = 0; i64 & each : counts[passes]) {
        pairs += static_cast<double>(each) * static_cast<double>(each);
        start += std::exchange(each, start);
      }
      sharing *= pairs / static_cast<double>(count) / static_cast<double>(count);
    }
    while (passes-- > 0) {
      const buffers next =
          from.elements == other.elements || (from.elements != to.elements && passes % 2 == 0) ? to : other;
      distribute(from, next, 0, count, counts[passes], byte_at(shifts[passes]));
      from = next;
    }
    if (from.elements != to.elements) {
      std::copy_n(from.elements, count, to.elements);
      if constexpr (Positions) std::copy_n(from.positions, count, to.positions);
    }
    return differing == 0;
  }

  /// Gives up, and returns false, if the elements are far from their places.
  static bool finish_by_insertion(buffers all, i64 count, Bits flip) {
    Bits highest = 0;
    for (i64 k = 0, moves_left = 4 * count; k < count; ++k) {
      const Bits element = all.elements[k], key = sort_key<T>(element, flip);
      if (key >= highest) {
        highest = key;
        continue;
      }
      const i64 position = all.position(k);
      i64 hole = k;
      for (; hole > 0 && key < sort_key<T>(all.elements[hole - 1], flip); --hole) {
        all.elements[hole] = all.elements[hole - 1];
        if constexpr (Positions) all.positions[hole] = all.positions[hole - 1];
      }
      all.elements[hole] = element;
      if constexpr (Positions) all.positions[hole] = position;
      moves_left -= k - hole;
      if (moves_left < 0) return false;
    }
    return true;
  }

  /// `from` may be `other`.
  static void sort_range(buffers from, buffers to, buffers other, i64 count, Bits flip) {
    if (count <= short_row) return sort_by_ranks(from, to, static_cast<int>(count), flip);
    if constexpr (!Positions && sizeof(Bits) >= sizeof(u32))
      if (try_vector_sort(from.elements, to.elements, count, flip, std::floating_point<T>)) return;
    if (sort_by_bytes(from, to, other, count, flip, 0.3) || finish_by_insertion(to, count, flip)) return;
    sort_by_bytes(to, to, other, count, flip, 0);
  }

  static void sort_rows(const host_sort& job, i64 part) {
    const i64 last = start_of(part + 1, job.parts, job.rows);
    for (i64 row = start_of(part, job.parts, job.rows); row < last; ++row)
      sort_range(input(job, row), output(job, row, part), spare(job, part), job.length, static_cast<Bits>(job.flip));
  }

  static void take_sample(const host_sort& job, i64 /*task*/) {
    std::array<u64, splitter::sample_size> sample{};
    for (u64 k = 0; k < sample.size(); ++k)
      sample[k] = sort_key<T>(input(job, job.row).elements[(k * 0x9E3779B97F4A7C15 >> 8) % job.length],
                              static_cast<Bits>(job.flip));
    job.split->fit(sample);
  }

  static auto bucket_finder(const host_sort& job) {
    return [split = *job.split, flip = static_cast<Bits>(job.flip)](Bits element) {
      return split.bucket_of(sort_key<T>(element, flip));
    };
  }

  static void count_part(const host_sort& job, i64 part) {
    job.counts[part] = count_digits(input(job, job.row).elements, start_of(part, job.parts, job.length),
                                    start_of(part + 1, job.parts, job.length), bucket_finder(job));
  }

  /// Where the part's elements of each bucket go.
  static digit_counts starts_for(const host_sort& job, i64 part) {
    digit_counts starts{}, all{};
    for (i64 other = 0; other < job.parts; ++other) {
      if (other == part) starts = all;
      for (int digit = 0; digit < digits; ++digit) all[digit] += job.counts[other][digit];
    }
    for (i64 digit = 0, start = 0; digit < digits; ++digit) {
      starts[digit] += start;
      start += all[digit];
    }
    return starts;
  }

  static void distribute_part(const host_sort& job, i64 part) {
    digit_counts next = starts_for(job, part);
    distribute(input(job, job.row), spare(job, 0), start_of(part, job.parts, job.length),
               start_of(part + 1, job.parts, job.length), next, bucket_finder(job));
  }

  static void sort_bucket(const host_sort& job, i64 bucket) {
    const digit_counts starts = starts_for(job, 0);
    const i64 first = starts[bucket], last = bucket + 1 < digits ? starts[bucket + 1] : job.length;
    const buffers own = spare(job, 0).after(first);
    sort_range(own, output(job, job.row, 0).after(first), own, last - first, static_cast<Bits>(job.flip));
  }
};

struct sort_steps {
  using step = void (*)(const host_sort&, i64 task);
  step sort_rows, take_sample, count_part, distribute_part, sort_bucket;

  template <class S>
  static sort_steps of() {
    return {S::sort_rows, S::take_sample, S::count_part, S::distribute_part, S::sort_bucket};
  }
  template <class T, class Bits>
  static sort_steps of(bool positions) {
    return positions ? of<sorter<T, Bits, true>>() : of<sorter<T, Bits, false>>();
  }
};

}  // namespace

ir::prepared_routine sort_on_host(const call_site& site, const kind::sort& asked) {
  const sort_job job = job_at(site, asked);
  const dtype type = site.operands[0].type;
  const bool positions = asked.positions;
  const sort_steps steps =
      type == float32   ? sort_steps::of<f32, u32>(positions)
      : type == float64 ? sort_steps::of<f64, u64>(positions)
                        : with_unsigned(itemsize(type), [&]<class T>(T) { return sort_steps::of<T, T>(positions); });
  const i64 by_rows = std::min(job.rows, parts_for(site, 8 * job.rows * job.length));
  const i64 within_row = parts_for(site, 2 * job.length);
  const bool splits = job.length > 1 << 18 || (job.length > 1 << 16 && within_row > by_rows);
  const i64 parts = splits ? within_row : by_rows, room = (splits ? 1 : parts) * job.length;
  scratch_plan plan;
  const std::size_t unwanted = plan.add(positions ? room : 0, itemsize(type)), spare = plan.add(room, itemsize(type)),
                    spare_positions = plan.add(positions ? room : 0, sizeof(i64)),
                    split = plan.add(splits, sizeof(splitter)),
                    counts = plan.add(splits ? parts : 0, sizeof(digit_counts));
  return {plan.bytes(), [=, stream = &site.device.default_stream()](const ir::routine_arguments& given) {
            std::byte* const scratch = given.scratch;
            host_sort now{with_addresses(job, given, positions), scratch + unwanted, scratch + spare,
                          at<i64>(scratch, spare_positions), parts};
            now.split = at<splitter>(scratch, split);
            now.counts = at<digit_counts>(scratch, counts);
            const auto run = [&](i64 tasks, sort_steps::step step) {
              stream->run_tasks(tasks, [now, step](i64 task) { step(now, task); });
            };
            if (!splits) return run(parts, steps.sort_rows);
            for (; now.row < now.rows; ++now.row) {
              run(1, steps.take_sample);
              run(parts, steps.count_part);
              run(parts, steps.distribute_part);
              run(digits, steps.sort_bucket);
            }
          }};
}

}  // namespace lockstep::routines
