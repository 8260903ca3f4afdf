// The fixed-order FFT on a CPU. Where there are lines enough, each thread takes a few at a time through all steps
// while they are in its cache. Otherwise the threads share out each step.
#include "routines/fft/fft.hpp"
#include "routines/fft/host_lines.hpp"
#include "routines/fft/plan.hpp"
#include "routines/host/vectors.hpp"

#include <algorithm>

namespace lockstep::routines::fft {
namespace {

using std::int64_t;

/// Elements that are worth a task.
constexpr int64_t grain = 1 << 13;

/// Items [first, last) of one step, on `width` neighbouring lines. Strides count complex numbers.
struct sweep {
  const std::byte *factors, *from;
  std::byte* to;
  int64_t from_stride, to_stride, width, first, last;
  double scale = 1;    ///< of what is written
  int64_t blocks = 1;  ///< of such lines, one after another
};

template <class T, int form>
struct sweeper {
  static constexpr int lanes = 16 / sizeof(T);

  template <int count, bool along>
  static host_line<T, count, along> line(const fft_step& now, const sweep& at, int64_t number) {
    const T* const factors = reinterpret_cast<const T*>(at.factors);
    return {reinterpret_cast<const T*>(at.from) + 2 * number,
            reinterpret_cast<T*>(at.to) + 2 * number,
            2 * at.from_stride,
            2 * at.to_stride,
            factors + 2 * now.table,
            factors + 2 * now.roots,
            static_cast<T>(at.scale)};
  }

  /// Steps are out of place, so the last vector may overlap the one before it.
  template <int count>
  static void across_lines(const fft_step now, const sweep at) {
    int64_t k = at.first == 0 ? 0 : at.first % now.span;
    for (int64_t j = at.first; j < at.last; ++j) {
      for (int64_t i = 0; i < at.width; i += count)
        run_item<form>(now, line<count, false>(now, at, std::min(i, at.width - count)), j, k);
      k = k + 1 == now.span ? 0 : k + 1;
    }
  }

  [[gnu::noinline, gnu::flatten]] static void singly(const fft_step& now, const sweep& at) { across_lines<1>(now, at); }

  /// The end of the items from `j` that take the same path and touch neighbouring elements.
  static int64_t end_of_run(const fft_step& now, int64_t j, int64_t k) {
    const int64_t shorter = std::min(now.in_length, now.out_length);
    if (form == folding && j == 0) return 1;
    return form >= any_odd_radix ? j - k + now.span : j < shorter ? shorter : now.items;
  }

  static void along_line(const fft_step now, sweep at) {
    const auto whole = line<lanes, true>(now, at, 0);
    for (int64_t j = at.first, k = j == 0 ? 0 : j % now.span, last = at.last; j < last; j = at.last, k = 0) {
      at.first = j;
      at.last = std::min(last, end_of_run(now, j, k));
      if (at.last - j < lanes) {
        singly(fft_step{now}, sweep{at});
        continue;
      }
      for (int64_t next = j; next < at.last; next += lanes) {
        const int64_t item = std::min(next, at.last - lanes);
        run_item<form>(now, whole, item, k + (item - j));
      }
    }
  }

  static void first_pass(fft_step now, const sweep& at) {
    now.span = 1;
    const spreading_line<T, lanes> whole{line<lanes, true>(now, at, 0), form};
    for (int64_t j = at.first; j < at.last; j += lanes)
      run_item<form>(now, whole, std::min(j, at.last - lanes), int64_t{0});
  }

  template <class Work>
  static void each_block(const fft_step& now, sweep at, Work work) {
    for (int64_t block = 0; block < at.blocks; ++block) {
      work(now, at);
      at.from += now.in_length * at.from_stride * 2 * sizeof(T);
      at.to += now.out_length * at.to_stride * 2 * sizeof(T);
    }
  }

  static void run(const fft_step& now, const sweep& at, bool wide) {
    const bool dense = wide && at.from_stride == 1 && at.to_stride == 1 && at.last - at.first >= lanes;
    if (wide && at.width >= lanes)
      return with_wide_vectors(
          [&] { each_block(now, at, [](const fft_step& a, const sweep& b) { across_lines<lanes>(a, b); }); });
    if (dense && (form < any_odd_radix || now.span >= lanes))
      return with_wide_vectors(
          [&] { each_block(now, at, [](const fft_step& a, const sweep& b) { along_line(a, b); }); });
    if constexpr (form > any_odd_radix) {
      if (dense && now.span == 1)
        return with_wide_vectors(
            [&] { each_block(now, at, [](const fft_step& a, const sweep& b) { first_pass(a, b); }); });
    }
    each_block(now, at, singly);
  }
};

template <class T>
void run_sweep(const fft_step& now, const sweep& at, bool wide) {
  switch (now.form) {
    case modulation: return sweeper<T, modulation>::run(now, at, wide);
    case folding: return sweeper<T, folding>::run(now, at, wide);
    case 2: return sweeper<T, 2>::run(now, at, wide);
    case 3: return sweeper<T, 3>::run(now, at, wide);
    case 4: return sweeper<T, 4>::run(now, at, wide);
    case 5: return sweeper<T, 5>::run(now, at, wide);
    case 7: return sweeper<T, 7>::run(now, at, wide);
    case 8: return sweeper<T, 8>::run(now, at, wide);
    default: return sweeper<T, any_odd_radix>::run(now, at, wide);
  }
}

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

class host_plan : public plan, public std::enable_shared_from_this<host_plan> {
public:
  host_plan(runtime::device& on, plan work)
      : plan(std::move(work)),
        run_(part == float32 ? run_sweep<float> : run_sweep<double>),
        wide_(on.target().model == runtime::execution_model::simd && has_wide_vectors()),
        workers_(on.target().workers),
        width_(std::min(inner, std::clamp<int64_t>((256 << 10) / longest() / 64, 2, 8) * 64 / element_bytes())),
        blocks_(width_ < inner ? 1 : std::clamp<int64_t>(512 / (longest() * inner), 1, outer)),
        tiles_(divide_up(outer, blocks_) * divide_up(inner, width_)),
        tasks_(std::min({tiles_, 2 * workers_, divide_up(outer * longest() * inner, grain)})),
        // Not a multiple of a page apart, or the two would evict each other.
        buffer_bytes_(divide_up(blocks_ * longest() * width_ * element_bytes(), 4096) * 4096 + 1088) {}

  [[nodiscard]] bool by_tiles() const { return tiles_ >= workers_ || longest() * width_ < 8 * grain; }
  [[nodiscard]] std::size_t scratch_bytes() const {
    return by_tiles() ? static_cast<std::size_t>(2 * tasks_ * buffer_bytes_) : staging_bytes();
  }

  void queue_tiles(runtime::stream& queue, const ir::routine_arguments& at) const {
    queue.run_tasks(tasks_, [self = shared_from_this(), from = at.operands[0], table = at.operands[1],
                             to = at.results[0], scratch = at.scratch](int64_t task) {
      for (int64_t tile = self->tiles_ * task / self->tasks_; tile < self->tiles_ * (task + 1) / self->tasks_; ++tile)
        self->run_tile(tile, table, from, to, scratch + 2 * task * self->buffer_bytes_);
    });
  }

  void queue_steps(runtime::stream& queue, const ir::routine_arguments& at) const {
    const std::byte* from = at.operands[0];
    for (std::size_t k = 0; k < steps.size(); ++k) {
      const fft_step& now = steps[k];
      const int64_t parts = std::min<int64_t>({now.items, 4 * workers_, divide_up(now.out_length * inner, grain)});
      const int64_t row = inner * element_bytes();
      std::byte* const to = target_of(k, at);
      queue.run_tasks(outer * parts, [=, self = shared_from_this(), table = at.operands[1]](int64_t task) {
        const int64_t block = task / parts, share = task % parts, lines = self->inner;
        self->run_(now,
                   {table, from + block * now.in_length * row, to + block * now.out_length * row, lines, lines, lines,
                    now.items * share / parts, now.items * (share + 1) / parts, self->scale_of(k)},
                   self->wide_);
      });
      from = to;
    }
  }

private:
  void run_tile(int64_t tile, const std::byte* factors, const std::byte* from, std::byte* to,
                std::byte* buffers) const {
    const int64_t across = divide_up(inner, width_), block = tile / across * blocks_, first = tile % across * width_;
    from += (block * steps.front().in_length * inner + first) * element_bytes();
    to += (block * steps.back().out_length * inner + first) * element_bytes();
    for (int64_t k = 0, stride = inner; k < std::ssize(steps); ++k, stride = width_) {
      const bool last = k + 1 == std::ssize(steps);
      std::byte* const target = last ? to : buffers + k % 2 * buffer_bytes_;
      run_(steps[k],
           {factors, from, target, stride, last ? inner : width_, std::min(width_, inner - first), 0, steps[k].items,
            scale_of(k), std::min(blocks_, outer - block)},
           wide_);
      from = target;
    }
  }

  void (*run_)(const fft_step&, const sweep&, bool wide);
  bool wide_;
  int64_t workers_;
  int64_t width_, blocks_;  // of a tile, along the inner and the outer axis
  int64_t tiles_, tasks_, buffer_bytes_;
};

}  // namespace

void transform_now(std::span<const fft_step> steps, const table& factors, table& line) {
  table other(line.size());
  const auto bytes = [](table& numbers) { return reinterpret_cast<std::byte*>(numbers.data()); };
  for (const fft_step& now : steps) {
    run_sweep<double>(now, {std::as_bytes(std::span{factors}).data(), bytes(line), bytes(other), 1, 1, 1, 0, now.items},
                      has_wide_vectors());
    line.swap(other);
  }
}

}  // namespace lockstep::routines::fft

lockstep::ir::prepared_routine lockstep::routines::fft_on_host(const call_site& site, const kind::fft& asked) {
  runtime::device& on = site.device;
  const auto fitted = std::make_shared<const fft::host_plan>(on, fft::plan{site, asked});
  return {fitted->scratch_bytes(), [fitted, &on](const ir::routine_arguments& at) {
            if (fitted->by_tiles()) {
              fitted->queue_tiles(on.default_stream(), at);
            } else {
              fitted->queue_steps(on.default_stream(), at);
            }
          }};
}
