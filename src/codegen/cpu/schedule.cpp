// Fits a kernel to a pool of threads with vectors.
#include "codegen/cpu/feeder.hpp"
#include "codegen/cpu/panel.hpp"
#include "codegen/emit/emit.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace lockstep::compiler {
namespace {

using ir::prim;

/// A result this large would push everything else out of the caches before it is read again.
constexpr std::int64_t streaming_bytes = 32 << 20;
constexpr std::int64_t page_bytes = 4096;
/// Vector instructions in a task, so that handing it out costs little beside them.
constexpr std::int64_t least_task_cost = 8192;

simd_tuning tune(const task& work, const runtime::code_target& target) {
  const kernel& code = work.code;
  const int lane_bytes = std::max(widest_lane(code.body), widest_lane(code.combine));
  const int cost = std::max(code.body.cost(), 1), variables = std::max(code.count(prim::carry), 1);
  int ways = cost <= 16 ? 4 : cost <= 128 ? 2 : 1;
  if (code.count(prim::loop) > 0) {
    // An iteration waits for the one before, so only other elements can fill the pipeline, as far as registers allow.
    // Where elements leave one by one, more ways also mean more lanes that idle, and the old values stay in registers.
    const int most = code.count(prim::leave_unless) == 0 ? 6 : target.vector_registers > 16 ? 3 : 2;
    ways = std::clamp(std::min(target.vector_registers * 3 / 4 / variables, 1024 / cost), cost <= 512 ? 2 : 1, most);
  }
  return {form_of(code, work.over), lane_bytes, target.vector_bytes / lane_bytes, ways, target.vector_bytes};
}

/// The elements of the largest panel through which the feeder can read a transposed array, or 0.
std::int64_t panel_elements(const task& work, const axis_set& inner) {
  std::int64_t most = 0;
  for (std::size_t k = 0; k < inner.layouts.size(); ++k) {
    const access& each = work.code.accesses[k];
    const transposed_panel::extents panel = transposed_panel::extents_for(inner.layouts[k], ir::bytes_of(each.type));
    if (is_plain_load(each)) most = std::max(most, panel.rows * panel.length);
  }
  return most;
}

/// Whether some array lies across the rows, as a transposed one does.
bool crosses_rows(const task& work, std::int64_t strip) {
  const axis_set& kept = work.over.kept;
  return kept.rank() > 1 && kept.extents.back() > 2 * strip && std::ranges::any_of(kept.layouts, [](const auto& axes) {
           return std::abs(axes.back().stride) >= 16 && std::abs(axes[axes.size() - 2].stride) <= 2;
         });
}

class simd_schedule final : public schedule, public std::enable_shared_from_this<simd_schedule> {
public:
  simd_schedule(task work, const runtime::code_target& target) : work_(std::move(work)), tuning_(tune(work_, target)) {
    const std::int64_t kept = work_.over.kept.size, reduced = work_.over.reduced.size, group = tuning_.group();
    const bool loops = work_.code.count(prim::loop) > 0;
    // Many more tasks than threads even out threads that start late and elements that take long.
    const std::int64_t cost = (work_.code.body.cost() + 2) * (loops ? 64 : 1);
    const std::int64_t per_task =
        std::max(least_task_cost * tuning_.lanes / cost, kept * reduced / (target.workers * (loops ? 64 : 16)));
    if (tuning_.shape == form::map) {
      width_ = divide_up(std::max<std::int64_t>(per_task, 1), group) * group;
      if (const std::int64_t panel = panel_elements(work_, work_.over.kept); panel > 0) {
        width_ = divide_up(divide_up(width_, panel) * panel, group) * group;
      } else if (const std::int64_t strip = divide_up(64, group) * group; crosses_rows(work_, strip)) {
        constexpr std::int64_t rows_in_a_band = 32;
        tile_width_ = strip;
        width_ = work_.over.kept.extents.back() * rows_in_a_band;
      }
    } else {
      // Wide strips read memory in long runs, and a chunk of fewer rows would spend its time on its results.
      const std::int64_t least = tuning_.shape == form::rows ? group : 64;
      const std::int64_t strip = std::clamp<std::int64_t>(power_of_two_above(per_task / least), 1024, widest_strip);
      width_ = tuning_.shape == form::rows ? 1 : std::min(strip, kept);
      chunk_ = power_of_two_above(std::max(per_task / width_, least));
      if (tuning_.shape == form::rows)
        chunk_ = std::max(chunk_, power_of_two_above(panel_elements(work_, work_.over.reduced)));
      if (reduced <= 2 * chunk_) chunk_ = power_of_two_above(reduced);
      chunks_ = divide_up(reduced, chunk_);
      units_per_task_ = std::max<std::int64_t>(1, per_task / (width_ * std::max(std::min(chunk_, reduced), least / 2)));
    }
    strips_ = divide_up(kept, width_);
  }

  std::int64_t chunks() const override { return chunks_; }

  std::string key() const override {
    std::string key = work_.code.key();
    ir::append_key(key, tuning_.shape, tuning_.ways);
    return key;
  }

  std::string source(math_mode mode) const override { return simd_source(work_.code, tuning_, mode); }

  entry_points find(const runtime::module& compiled) const override {
    return {compiled.function("lockstep_run"),
            tuning_.shape == form::map ? nullptr : compiled.function("lockstep_finish")};
  }

  void launch(runtime::launcher& on, entry_points entry, std::span<const ir::word> words) const override {
    simd_job job{work_,
                 tuning_,
                 reinterpret_cast<simd_run*>(entry.run),
                 reinterpret_cast<simd_finish*>(entry.finish),
                 {words.begin(), words.end()},
                 {}};
    const std::span<const ir::word> addresses = words.first(work_.code.accesses.size());
    for (std::size_t k = 0; k < addresses.size(); ++k) {
      const access& each = work_.code.accesses[k];
      const bool in_place = std::ranges::count(addresses, addresses[k]) > 1;  // its lines are read anyway
      job.streamed.push_back(each.written && !each.moves && !in_place &&
                             work_.over.kept.size * work_.over.reduced.size * ir::bytes_of(each.type) >=
                                 streaming_bytes);
      // What comes after a strip of one row is the same strip of the next.
      const std::int64_t row_bytes = work_.over.reduced.layouts[k].back().stride * ir::bytes_of(each.type);
      job.aheads.push_back(tuning_.shape == form::columns && row_bytes > page_bytes ? row_bytes : page_bytes);
    }
    on.run_tasks(divide_up(strips_ * chunks_, units_per_task_),
                 [self = shared_from_this(), job = std::move(job)](std::int64_t task) { self->run(job, task); });
  }

private:
  void run(const simd_job& job, std::int64_t task) const {
    simd_feeder feeder{job};
    const std::int64_t kept = work_.over.kept.size, end = std::min((task + 1) * units_per_task_, strips_ * chunks_);
    for (std::int64_t unit = task * units_per_task_; unit < end; ++unit) {
      const std::int64_t chunk = unit / strips_, first = unit % strips_ * width_,
                         width = std::min(width_, kept - first);
      const std::int64_t start = chunk * chunk_, length = std::min(chunk_, work_.over.reduced.size - start);
      if (tile_width_ > 0)
        feed_tiles(feeder, first, width);
      else if (tuning_.shape == form::rows)
        feeder.feed(first, start, length);
      else
        for (std::int64_t row = 0; row < length; ++row) feeder.feed(start + row, first, width, row);
      if (tuning_.shape != form::map)
        feeder.finish(chunk * kept + first, width,
                      tuning_.shape == form::rows ? divide_up(length, tuning_.group()) : length, chunks_ > 1);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);  // streamed stores obey no weaker order
  }

  /// Takes whole rows a few columns at a time, so that the next row finds the transposed array's lines in the cache.
  void feed_tiles(simd_feeder& feeder, std::int64_t first, std::int64_t count) const {
    const std::int64_t length = work_.over.kept.extents.back();
    for (std::int64_t column = 0; column < length; column += tile_width_)
      for (std::int64_t row = first; row < first + count; row += length)
        feeder.feed(0, row + column, std::min(tile_width_, length - column));
  }

  task work_;
  simd_tuning tuning_;
  // A unit is one chunk of the reduced axes for one strip of the kept ones.
  std::int64_t width_ = 1, strips_ = 1, chunk_ = 1, chunks_ = 1, units_per_task_ = 1;
  std::int64_t tile_width_ = 0;
};

}  // namespace

std::shared_ptr<const schedule> schedule_simd(task work, const runtime::code_target& target) {
  return std::make_shared<simd_schedule>(std::move(work), target);
}

}  // namespace lockstep::compiler
