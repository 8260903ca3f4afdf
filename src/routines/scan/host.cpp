#include "routines/host/elements.hpp"
#include "routines/host/tasks.hpp"
#include "routines/scan/scan.hpp"
#include "routines/scan/split_scan.hpp"
#include "routines/scratch.hpp"

#include <atomic>
#include <bit>
#include <cstring>

namespace lockstep::routines {
namespace {

constexpr i64 tile = 1 << 15;
/// Of neighbouring columns that are scanned together.
constexpr i64 strip_bytes = 1024;

struct host_scan : scan_job {
  i64 strip{};          ///< its columns
  u8* needs_scaling{};  ///< for a product of floats
};

/// `T` is the type of partial results. A step leaves each tile or strip to `Pieces`: this class or a `split_scanner`.
template <class Rule, class Element, class T = Element>
struct scanner {
  /// What fills half of the vector registers.
  static constexpr int group = std::bit_floor(128 / sizeof(T));

  template <class From, class To>
  [[gnu::always_inline]] static void convert(const From* from, i64 count, To* to) {
    if constexpr (std::same_as<From, To>)
      std::memcpy(to, from, count * sizeof(To));
    else
      std::transform(from, from + count, to, [](From each) { return static_cast<To>(each); });
  }

  template <int Count>
  [[gnu::always_inline]] static void scan_group(T* x) {
    if constexpr (Count > 1) {
      scan_group<Count / 2>(x);
      scan_group<Count / 2>(x + Count / 2);
      const T left = x[Count / 2 - 1];
      for (int k = Count / 2; k < Count; ++k) x[k] = Rule::of(left, x[k]);
    }
  }

  static T total_of(const Element* in) {
    if constexpr (is_exact<Rule, Element>) {
      T total = in[0];
      for (i64 k = 1; k < tile; ++k) total = Rule::of(total, in[k]);
      return total;
    } else {
      constexpr int run = 256;
      const auto fold = [](const auto* leaves, int count) {
        T pairs[run];
        count /= 2;
        for (int k = 0; k < count; ++k) pairs[k] = Rule::of(T{leaves[2 * k]}, T{leaves[2 * k + 1]});
        T* from = pairs;
        for (; count > 1; from += count, count /= 2)
          for (int k = 0; k < count / 2; ++k) from[count + k] = Rule::of(from[2 * k], from[2 * k + 1]);
        return *from;
      };
      T totals[tile / run];
      for (int k = 0; k < tile / run; ++k) totals[k] = fold(in + k * run, run);
      return fold(totals, tile / run);
    }
  }

  /// The last tile of a row has no total.
  template <class Pieces>
  static void total_tiles(const host_scan& job, i64 first, i64 last) {
    for (i64 k = first; k < last; ++k)
      if (k % job.tiles != job.tiles - 1)
        static_cast<T*>(job.nodes)[k] =
            Pieces::total_of(static_cast<const Element*>(job.in) + k / job.tiles * job.length + k % job.tiles * tile);
  }

  static void join_nodes(const host_scan& job, i64 first, i64 last) {
    for (i64 row = first; row < last; ++row) {
      T* const nodes = static_cast<T*>(job.nodes) + row * job.tiles;
      for (i64 t = 0; t < job.tiles - 1; ++t)
        for (i64 half = 1; (t & half) != 0; half *= 2) nodes[t] = Rule::of(nodes[t - half], nodes[t]);
    }
  }

  static void scan_short(const T* in, T* out, i64 count) {
    std::copy_n(in, count, out);
    for (int half = 1; half < count; half *= 2)
      for (int k = half; k < count; k = (k + 1) | half) out[k] = Rule::of(out[(k & -half) - 1], out[k]);
  }

  /// `ranges` has the totals of the `depth` ranges before the tile, the longest first, and room for more.
  static void scan_tile(const Element* in, Element* out, i64 count, T* ranges, int depth) {
    if constexpr (is_exact<Rule, Element>) {
      T running = in[0];
      while (depth > 0) running = Rule::of(ranges[--depth], running);
      out[0] = running;
      for (i64 k = 1; k < count; ++k) {
        running = Rule::of(running, in[k]);
        out[k] = running;
      }
    } else {
      if constexpr (std::same_as<Element, T>)
        if (depth == 0 && count <= 16) return scan_short(in, out, count);
      for (u64 number = 0; count > 0; ++number, count -= group, in += group, out += group) {
        T x[group];
        if (count >= group) {
          convert(in, group, x);
        } else {
          std::fill_n(x, group, T{});
          convert(in, count, x);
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
          convert(x, group, out);
        else
          convert(x, count, out);
      }
    }
  }

  template <class Pieces>
  static void scan_tiles(const host_scan& job, i64 first, i64 last) {
    for (i64 k = first; k < last; ++k) {
      const i64 row = job.tiles == 1 ? k : k / job.tiles, t = k - row * job.tiles, start = row * job.length + t * tile;
      T ranges[64];
      int depth = 0;
      for (int bit = static_cast<int>(std::bit_width(static_cast<u64>(t))) - 1; bit >= 0; --bit)
        if ((t >> bit & 1) != 0)
          ranges[depth++] = static_cast<const T*>(job.nodes)[row * job.tiles + node_before(t, bit)];
      Pieces::scan_tile(static_cast<const Element*>(job.in) + start, static_cast<Element*>(job.out) + start,
                        std::min(tile, job.length - t * tile), ranges, depth);
    }
  }

  [[gnu::noinline]] static void combine(const T* left, const T* right, T* out, i64 count) {
    if constexpr (std::floating_point<T> && is_exact<Rule, T>) {
      for (i64 k = 0; k < count; ++k) out[k] = Rule::without_branches(left[k], right[k]);
    } else {
      for (i64 k = 0; k < count; ++k) out[k] = Rule::of(left[k], right[k]);
    }
  }

  /// Partial results are built up in the output if they have its type.
  static T* running_row(Element* out, T* spare) {
    if constexpr (std::same_as<Element, T>)
      return out;
    else
      return spare;
  }

  static void scan_strip(const host_scan& job, const Element* in, Element* out, i64 width) {
    if constexpr (is_exact<Rule, Element>) {
      std::copy_n(in, width, out);
      for (i64 i = 1; i < job.length; ++i)
        combine(out + (i - 1) * job.inner, in + i * job.inner, out + i * job.inner, width);
    } else {
      T ranges[ir::max_size_bits + 1][strip_bytes / sizeof(T)];  // by the bit of their length
      T spare[strip_bytes / sizeof(T)];
      for (u64 i = 0; i < static_cast<u64>(job.length); ++i, in += job.inner, out += job.inner) {
        const int ones = std::countr_one(i);
        T* const total = ranges[ones];
        convert(in, width, total);
        for (int bit = 0; bit < ones; ++bit) combine(ranges[bit], total, total, width);
        T* const running = running_row(out, spare);
        std::copy_n(total, width, running);
        for (u64 rest = i & (i + 1); rest != 0; rest &= rest - 1)
          combine(ranges[std::countr_zero(rest)], running, running, width);
        if constexpr (!std::same_as<Element, T>) convert(running, width, out);
      }
    }
  }

  template <class Pieces>
  static void scan_strips(const host_scan& job, i64 first, i64 last) {
    const i64 strips = groups_of(job.strip, job.inner);
    for (i64 k = first; k < last; ++k) {
      const i64 column = k % strips * job.strip, start = k / strips * job.length * job.inner + column;
      Pieces::scan_strip(job, static_cast<const Element*>(job.in) + start, static_cast<Element*>(job.out) + start,
                         std::min(job.strip, job.inner - column));
    }
  }
};

using scan_step = void (*)(const host_scan&, i64, i64);

struct scan_steps {
  scan_step total_tiles, join_nodes, scan_tiles, scan_strips;
  i64 node_bytes;
  i64 column_bytes = node_bytes;  ///< of a partial result in a strip
};

template <class Real>
scan_steps split_steps() {
  using Pieces = split_scanner<Real, tile, strip_bytes>;
  using S = scanner<typename Pieces::rule, Real, ir::split_float<Real>>;
  return {S::template total_tiles<Pieces>, S::join_nodes,
          S::template scan_tiles<Pieces>,  S::template scan_strips<Pieces>,
          sizeof(ir::split_float<Real>),   sizeof(Real)};
}

/// Whether every part is nearer to zero than 2^exponent, which is a normal float. False for a NaN.
template <class T>
bool is_below(T a, int exponent) {
  if constexpr (is_complex<T>) {
    return is_below(a.re, exponent) && is_below(a.im, exponent);
  } else {
    const unsigned_like<T> biased = highest_exponent<T> + exponent;
    return std::bit_cast<unsigned_like<T>>(std::abs(a)) < biased << (std::numeric_limits<T>::digits - 1);
  }
}

template <class T>
void check_range(const host_scan& job, i64 first, i64 last) {
  constexpr int limit = moderate_limit<T>;
  const T* const results = static_cast<const T*>(job.out);
  const auto is_outside = [](T each) { return !is_below(each, limit) || is_below(each, -limit); };
  if (std::any_of(results + first, results + last, is_outside))
    std::atomic_ref{*job.needs_scaling}.store(1, std::memory_order_relaxed);
}

template <scan_step Step>
void if_scaling_is_needed(const host_scan& job, i64 first, i64 last) {
  if (*job.needs_scaling != 0) Step(job, first, last);
}

/// A partial product of real or complex floats, as ir/ops/scaled_product.hpp defines it. It converts from and to `T`.
template <class T>
struct scaled {
  scaled() = default;
  scaled(T number, i64 its_scale = 0) : significand(number), scale(its_scale) {}
  explicit operator T() const {
    return scale == 0 ? significand : stored(ir::generic::unscale(plain(significand), scale));
  }

  T significand;
  i64 scale;
};

struct scaled_multiply_rule {
  template <class T>
  [[gnu::always_inline]] static scaled<T> of(scaled<T> a, scaled<T> b) {
    const T usual = multiply_rule::of(a.significand, b.significand);
    if (ir::generic::is_finite(plain(usual)) && !ir::generic::is_tiny(plain(usual))) [[likely]]
      return {usual, a.scale + b.scale};
    const auto [significand, scale] = ir::generic::scaled_product(plain(a.significand), plain(b.significand), 0);
    return {stored(significand), a.scale + b.scale + scale};
  }
};

template <class T>
scan_steps scaled_steps() {
  using S = scanner<scaled_multiply_rule, T, scaled<T>>;
  return {if_scaling_is_needed<S::template total_tiles<S>>, if_scaling_is_needed<S::join_nodes>,
          if_scaling_is_needed<S::template scan_tiles<S>>, if_scaling_is_needed<S::template scan_strips<S>>,
          sizeof(scaled<T>)};
}

/// One way to run a whole scan.
struct scan_method {
  std::size_t node_bytes;
  std::function<void(host_scan)> run;
};

scan_method in_steps(const call_site& site, const scan_job& job, const scan_steps& steps) {
  runtime::stream* const stream = &site.device.default_stream();
  if (job.inner > 1) {
    constexpr i64 cache_line = 64;
    const i64 wanted = groups_of(job.outer, parts_for(site, site.operands[0].shape->size)), bytes = steps.column_bytes;
    const i64 strip =
        std::min(groups_of(cache_line, groups_of(wanted, job.inner) * bytes) * cache_line, strip_bytes) / bytes;
    return {0, [=](host_scan now) {
              now.strip = strip;
              run_ranges(*stream, now.outer * groups_of(strip, now.inner), now.length * strip, now, steps.scan_strips);
            }};
  }
  const i64 tiles = groups_of(tile, job.length);
  return {tiles > 1 ? static_cast<std::size_t>(job.outer * tiles * steps.node_bytes) : 0, [=](host_scan now) {
            now.tiles = tiles;
            if (tiles > 1) run_ranges(*stream, now.outer * tiles, tile, now, steps.total_tiles);
            if (tiles > 2) run_ranges(*stream, now.outer, tiles, now, steps.join_nodes);
            run_ranges(*stream, now.outer * tiles, std::min(tile, now.length), now, steps.scan_tiles);
          }};
}

}  // namespace

ir::prepared_routine scan_on_host(const call_site& site, const kind::scan& asked) {
  const scan_job job = job_at(site, asked);
  const dtype type = combined_type(asked.how, site.operands[0].type);
  const scan_steps plain_steps = with_rule(asked.how, type, []<class Rule, class T>(Rule, T) {
    using S = scanner<Rule, T>;
    return scan_steps{S::template total_tiles<S>, S::join_nodes, S::template scan_tiles<S>, S::template scan_strips<S>,
                      sizeof(T)};
  });
  const auto alone = [&](const scan_steps& steps) -> ir::prepared_routine {
    const scan_method only = in_steps(site, job, steps);
    return {only.node_bytes,
            [only, job](const ir::routine_arguments& given) { only.run({with_addresses(job, given)}); }};
  };
  if (!is_scaled(asked.how, type)) return alone(plain_steps);
  const bool fills_vectors = job.inner == 1 ? job.length >= 32 : job.inner >= 8;
  if (ir::is_float(type) && fills_vectors) return alone(type == float32 ? split_steps<f32>() : split_steps<f64>());

  // Plain products are several times faster than scaled ones, so they are tried first.
  const scan_method unscaled = in_steps(site, job, plain_steps);
  const scan_method scaling = in_steps(site, job, with_inexact(type, []<class T>(T) { return scaled_steps<T>(); }));
  const scan_step check = with_inexact(type, []<class T>(T) { return scan_step{check_range<T>}; });
  return {scaling.node_bytes + 1, [=, stream = &site.device.default_stream()](const ir::routine_arguments& given) {
            const host_scan now{with_addresses(job, given), 0, at<u8>(given.scratch, scaling.node_bytes)};
            clear(*stream, now.needs_scaling, 1);
            unscaled.run(now);
            run_ranges(*stream, now.outer * now.length * now.inner, 1, now, check);
            scaling.run(now);
          }};
}

}  // namespace lockstep::routines
