#include "routines/order/host/tasks.hpp"

#include <bit>
#include <cstring>

namespace lockstep::order::host {
namespace {

constexpr i64 tile = 1 << 15;
/// Of neighbouring columns that are scanned together.
constexpr i64 strip_bytes = 1024;

struct host_scan : scan_job {
  i64 strip{};  ///< its columns
};

template <class Rule, class T>
struct scanner {
  /// What fills half of the vector registers.
  static constexpr int group = 128 / sizeof(T);

  template <int Count>
  [[gnu::always_inline]] static void scan_group(T* x) {
    if constexpr (Count > 1) {
      scan_group<Count / 2>(x);
      scan_group<Count / 2>(x + Count / 2);
      const T left = x[Count / 2 - 1];
      for (int k = Count / 2; k < Count; ++k) x[k] = Rule::of(left, x[k]);
    }
  }

  static T total_of(const T* in) {
    if constexpr (is_exact<Rule, T>) {
      T total = in[0];
      for (i64 k = 1; k < tile; ++k) total = Rule::of(total, in[k]);
      return total;
    } else {
      constexpr int run = 256;
      const auto fold = [](const T* from, int count) {
        T pairs[run];
        for (T* to = pairs; count > 1; from = to, to += count /= 2)
          for (int k = 0; k < count / 2; ++k) to[k] = Rule::of(from[2 * k], from[2 * k + 1]);
        return *from;
      };
      T totals[tile / run];
      for (int k = 0; k < tile / run; ++k) totals[k] = fold(in + k * run, run);
      return fold(totals, tile / run);
    }
  }

  /// The last tile of a row has no total.
  static void total_tiles(const host_scan& job, i64 first, i64 last) {
    for (i64 k = first; k < last; ++k)
      if (k % job.tiles != job.tiles - 1)
        static_cast<T*>(job.nodes)[k] =
            total_of(static_cast<const T*>(job.in) + k / job.tiles * job.length + k % job.tiles * tile);
  }

  static void join_nodes(const host_scan& job, i64 first, i64 last) {
    for (i64 row = first; row < last; ++row) {
      T* const nodes = static_cast<T*>(job.nodes) + row * job.tiles;
      for (i64 t = 0; t < job.tiles - 1; ++t)
        for (i64 half = 1; (t & half) != 0; half *= 2) nodes[t] = Rule::of(nodes[t - half], nodes[t]);
    }
  }

  /// `ranges` has the totals of the `depth` ranges before the tile, the longest first, and room for more.
  static void scan_tile(const T* in, T* out, i64 count, T* ranges, int depth) {
    if constexpr (is_exact<Rule, T>) {
      T running = in[0];
      while (depth > 0) running = Rule::of(ranges[--depth], running);
      out[0] = running;
      for (i64 k = 1; k < count; ++k) out[k] = running = Rule::of(running, in[k]);
    } else if (depth == 0 && count <= 16) {
      std::copy_n(in, count, out);
      for (int half = 1; half < count; half *= 2)
        for (int k = half; k < count; k = (k + 1) | half) out[k] = Rule::of(out[(k & -half) - 1], out[k]);
    } else {
      for (u64 number = 0; count > 0; ++number, count -= group, in += group, out += group) {
        T x[group];
        if (count >= group) {
          std::memcpy(x, in, sizeof x);
        } else {
          std::memset(x, 0, sizeof x);
          std::copy_n(in, count, x);
        }
        scan_group<group>(x);
        T total = x[group - 1];
        for (int k = depth - 1; k >= 0; --k) {
          const T left = ranges[k];
#pragma GCC unroll 32
          for (T& each : x) each = Rule::of(left, each);
        }
        for (int joined = std::countr_one(number); joined > 0; --joined) total = Rule::of(ranges[--depth], total);
        ranges[depth++] = total;
        if (count >= group)
          std::memcpy(out, x, sizeof x);
        else
          std::copy_n(x, count, out);
      }
    }
  }

  static void scan_tiles(const host_scan& job, i64 first, i64 last) {
    for (i64 k = first; k < last; ++k) {
      const i64 row = job.tiles == 1 ? k : k / job.tiles, t = k - row * job.tiles, start = row * job.length + t * tile;
      T ranges[64];
      int depth = 0;
      for (int bit = static_cast<int>(std::bit_width(static_cast<u64>(t))) - 1; bit >= 0; --bit)
        if ((t >> bit & 1) != 0)
          ranges[depth++] = static_cast<const T*>(job.nodes)[row * job.tiles + scan_job::node_before(t, bit)];
      scan_tile(static_cast<const T*>(job.in) + start, static_cast<T*>(job.out) + start,
                std::min(tile, job.length - t * tile), ranges, depth);
    }
  }

  [[gnu::noinline]] static void combine(const T* left, const T* right, T* out, i64 count) {
    for (i64 k = 0; k < count; ++k) out[k] = Rule::of(left[k], right[k]);
  }

  static void scan_strips(const host_scan& job, i64 first, i64 last) {
    const i64 strips = groups_of(job.strip, job.inner);
    for (i64 k = first; k < last; ++k) {
      const i64 column = k % strips * job.strip, width = std::min(job.strip, job.inner - column);
      const T* in = static_cast<const T*>(job.in) + k / strips * job.length * job.inner + column;
      T* out = static_cast<T*>(job.out) + k / strips * job.length * job.inner + column;
      if constexpr (is_exact<Rule, T>) {
        std::copy_n(in, width, out);
        for (i64 i = 1; i < job.length; ++i, out += job.inner) combine(out, in += job.inner, out + job.inner, width);
      } else {
        T ranges[ir::max_size_bits + 1][strip_bytes / sizeof(T)];  // by the bit of their length
        for (u64 i = 0; i < static_cast<u64>(job.length); ++i, in += job.inner, out += job.inner) {
          const int ones = std::countr_one(i);
          T* const total = ranges[ones];
          std::copy_n(in, width, total);
          for (int bit = 0; bit < ones; ++bit) combine(ranges[bit], total, total, width);
          std::copy_n(total, width, out);
          for (u64 rest = i & (i + 1); rest != 0; rest &= rest - 1)
            combine(ranges[std::countr_zero(rest)], out, out, width);
        }
      }
    }
  }
};

struct scan_steps {
  using step = void (*)(const host_scan&, i64, i64);
  step total_tiles, join_nodes, scan_tiles, scan_strips;
};

}  // namespace

runner<scan_job> scan(const ir::routine_site& site, scan_job job, combiner how, dtype type) {
  const scan_steps steps = with_rule(how, type, []<class Rule, class T>(Rule, T) {
    using S = scanner<Rule, T>;
    return scan_steps{S::total_tiles, S::join_nodes, S::scan_tiles, S::scan_strips};
  });
  runtime::stream* const stream = &site.device.default_stream();
  if (job.inner > 1) {
    const i64 wanted = groups_of(job.outer, parts_for(site, site.operands[0].shape->size)), bytes = ir::bytes_of(type);
    const i64 strip = std::min(groups_of(64, groups_of(wanted, job.inner) * bytes) * 64, strip_bytes) / bytes;
    return {0, [=](scan_job now, std::byte*) {
              run_ranges(*stream, now.outer * groups_of(strip, now.inner), now.length * strip, {now, strip},
                         steps.scan_strips);
            }};
  }
  const i64 tiles = groups_of(tile, job.length);
  return {tiles > 1 ? static_cast<std::size_t>(job.outer * tiles) * itemsize(type) : 0, [=](scan_job now, std::byte*) {
            now.tiles = tiles;
            if (tiles > 1) run_ranges(*stream, now.outer * tiles, tile, {now}, steps.total_tiles);
            if (tiles > 2) run_ranges(*stream, now.outer, tiles, {now}, steps.join_nodes);
            run_ranges(*stream, now.outer * tiles, std::min(tile, now.length), {now}, steps.scan_tiles);
          }};
}

}  // namespace lockstep::order::host
