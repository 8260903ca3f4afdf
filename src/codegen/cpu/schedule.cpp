// Fits a kernel to a pool of threads with vectors.
#include "codegen/cpu/feeder.hpp"
#include "codegen/cpu/panel.hpp"
#include "codegen/emit/emit.hpp"
#include "ir/kernel/expand.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <limits>

namespace lockstep::compiler {
namespace {

using ir::prim;

struct simd_tuning {
  // The unroll factor of straight code is 4 or 2 up to these costs.
  int most_cost_for_four = 16, most_cost_for_two = 128;
  // That of a loop. Where elements leave one by one, a larger one also means more lanes that idle, and the old values
  // stay in registers.
  int most_counted_unroll = 6, most_endless_unroll = 3, most_endless_unroll_in_16_registers = 2;
  int unrolled_loop_cost = 1024;
  int most_sweep_unroll = 4, least_sweep_row = 32;

  /// Vector instructions in a task, so that handing it out costs little compared with them.
  std::int64_t least_task_cost = 8192;
  std::int64_t assumed_iterations = 64;
  /// Many more tasks than threads even out threads that start late and elements that take long.
  std::int64_t tasks_per_thread = 16, loop_tasks_per_thread = 64;

  // Wide strips read memory in long runs, and a chunk of fewer rows would spend its time on its results.
  std::int64_t least_strip = 1024, least_chunk_rows = 64, least_across = 256;
  // The tiles in which an array that lies across the rows is read, if no panel serves.
  std::int64_t tile_columns = 64, tile_rows = 32;
  /// A result this large would push everything else out of the caches before it is read again.
  std::int64_t streaming_bytes = 32 << 20;
  // The elements of the rows that go through the stages of a kernel together, and of a task.
  std::int64_t staged_elements = 4096, least_staged_task = 16384;
};
constexpr simd_tuning tuning;

int choose_unroll(const kernel& code, const runtime::code_target& target) {
  const int cost = std::max(code.body.cost(), 1), variables = std::max(code.count(prim::carry), 1);
  if (code.count(prim::loop) == 0)
    return cost <= tuning.most_cost_for_four ? 4 : cost <= tuning.most_cost_for_two ? 2 : 1;
  // An iteration waits for the one before, so only other elements can fill the pipeline, as far as registers allow.
  const int most_endless =
      target.vector_registers > 16 ? tuning.most_endless_unroll : tuning.most_endless_unroll_in_16_registers;
  const int most = code.count(prim::leave_unless) == 0 ? tuning.most_counted_unroll : most_endless;
  const int by_registers = target.vector_registers * 3 / 4 / variables, by_cost = tuning.unrolled_loop_cost / cost;
  return std::clamp(std::min(by_registers, by_cost), by_cost >= 2 ? 2 : 1, most);
}

/// A sweep reads lane by lane what does not lie side by side or fill a group, and each such lane holds a cache line.
int most_unroll_of(const task& work) {
  if (!work.code.is_sweep()) return std::numeric_limits<int>::max();
  bool is_by_lanes = work.over.kept.extents.back() < tuning.least_sweep_row;
  for (std::size_t k = 0; k < work.code.accesses.size(); ++k) {
    const std::int64_t stride = ir::longest_piece(work.over.kept.offsets[k].back()).step;
    is_by_lanes = is_by_lanes || (work.code.accesses[k].moves && stride != 0 && stride != 1);
  }
  return is_by_lanes ? 1 : tuning.most_sweep_unroll;
}

int lane_bytes_of(const kernel& code) { return std::max(ir::widest_lane(code.body), ir::widest_lane(code.combine)); }

/// Few results of long sums, as when points are shared out among clusters, take too many calls if the lanes run across
/// them.
form choose_form(const task& work) {
  const domain& over = work.over;
  const bool has_few_results = over.kept.size < std::min(tuning.least_across, over.reduced.size);
  return has_few_results && is_all_pairs(work.code, over) ? form::rows : form_of(work.code, over);
}

simd_variant choose_variant(const task& work, int lane_bytes, const runtime::code_target& target) {
  return {choose_form(work), lane_bytes, target.vector_bytes / lane_bytes,
          std::min(choose_unroll(work.code, target), most_unroll_of(work)), target.vector_bytes};
}

/// The elements of the largest panel through which the feeder can read a transposed array, or 0.
std::int64_t panel_elements(const feed_plan& plan) {
  std::int64_t most = 0;
  for (const feed_plan::of_access& each : plan.accesses) {
    const transposed_panel::extents panel = transposed_panel::extents_for(each.inner.axes, each.bytes);
    if (each.is_transposed) most = std::max(most, panel.rows * panel.length);
  }
  return most;
}

/// Whether some array lies across the rows, as a transposed one does.
bool crosses_rows(const axis_set& kept, std::int64_t strip) {
  const auto crosses = [](const std::vector<ir::piecewise>& offsets) {
    const auto stride = [&](std::size_t back) { return ir::longest_piece(offsets[offsets.size() - back]).step; };
    return is_long_stride(stride(1)) && is_short_stride(stride(2));
  };
  return kept.rank() > 1 && kept.extents.back() > 2 * strip && std::ranges::any_of(kept.offsets, crosses);
}

std::vector<bool> streamed_accesses(const feed_plan& plan, std::span<const ir::word> words) {
  const std::span<const ir::word> addresses = words.first(plan.accesses.size());
  std::vector<bool> streamed;
  for (std::size_t k = 0; k < addresses.size(); ++k) {
    const feed_plan::of_access& each = plan.accesses[k];
    const bool is_large = plan.work.over.kept.size * plan.work.over.reduced.size * each.bytes >= tuning.streaming_bytes;
    // The lines of a result that is written in place are read anyway.
    if (!each.written || each.moves || !is_large || std::ranges::count(addresses, addresses[k]) > 1) continue;
    streamed.resize(addresses.size());
    streamed[k] = true;
  }
  return streamed;
}

entry_points entry_points_in(const runtime::module& compiled, const simd_variant& first_stage) {
  return {compiled.function("lockstep_run"),
          first_stage.shape == form::map ? nullptr : compiled.function("lockstep_finish")};
}

void end_streaming(const simd_job& job) {
  if (!job.streamed.empty()) std::atomic_thread_fence(std::memory_order_seq_cst);  // they obey no weaker order
}

class simd_schedule final : public schedule, public std::enable_shared_from_this<simd_schedule> {
public:
  simd_schedule(task work, const runtime::code_target& target)
      : work_(std::move(work)),
        variant_(choose_variant(work_, lane_bytes_of(work_.code), target)),
        plan_(work_, variant_) {
    const bool loops = work_.code.count(prim::loop) > 0;
    const std::int64_t cost = (work_.code.body.cost() + 2) * (loops ? tuning.assumed_iterations : 1);
    const std::int64_t tasks = target.workers * (loops ? tuning.loop_tasks_per_thread : tuning.tasks_per_thread);
    const std::int64_t per_task = std::max(tuning.least_task_cost * variant_.lanes / cost,
                                           work_.over.kept.size * work_.over.reduced.size / tasks);
    if (variant_.shape == form::map)
      divide_map(per_task);
    else
      divide_reduction(per_task);
    strips_ = divide_up(work_.over.kept.size, width_);
  }

  std::int64_t chunks() const override { return chunks_; }

  std::string key() const override {
    std::string key = work_.code.key();
    ir::append_key(key, variant_.shape, variant_.unroll);
    return key;
  }

  std::string source(math_mode mode) const override {
    return emit_source(write_simd_kernel(std::array{simd_stage{work_.code, variant_}}), vector_dialect, mode);
  }

  entry_points find(const runtime::module& compiled) const override { return entry_points_in(compiled, variant_); }

  void launch(runtime::launcher& on, entry_points entry, std::span<const ir::word> words) const override {
    simd_job job{plan_,
                 reinterpret_cast<simd_run*>(entry.run),
                 reinterpret_cast<simd_finish*>(entry.finish),
                 {words.begin(), words.end()},
                 streamed_accesses(plan_, words)};
    on.run_tasks(divide_up(strips_ * chunks_, units_per_task_),
                 [self = shared_from_this(), job = std::move(job)](std::int64_t task) { self->run(job, task); });
  }

private:
  void divide_map(std::int64_t per_task) {
    const auto in_groups = [&](std::int64_t count) { return divide_up(count, variant_.group()) * variant_.group(); };
    width_ = in_groups(std::max<std::int64_t>(per_task, 1));
    if (const std::int64_t panel = panel_elements(plan_); panel > 0) {
      width_ = in_groups(divide_up(width_, panel) * panel);
    } else if (crosses_rows(work_.over.kept, in_groups(tuning.tile_columns))) {
      tile_width_ = in_groups(tuning.tile_columns);
      width_ = work_.over.kept.extents.back() * tuning.tile_rows;
    }
  }

  void divide_reduction(std::int64_t per_task) {
    const bool rows = variant_.shape == form::rows;
    const std::int64_t reduced = work_.over.reduced.size, least = rows ? variant_.group() : tuning.least_chunk_rows;
    const auto strip = std::clamp<std::int64_t>(power_of_two_above(per_task / least), tuning.least_strip, widest_strip);
    width_ = rows ? 1 : std::min(strip, work_.over.kept.size);
    chunk_ = power_of_two_above(std::max({per_task / width_, least, rows ? panel_elements(plan_) : 0}));
    if (reduced <= 2 * chunk_) chunk_ = power_of_two_above(reduced);
    // What fits the feeder's buffers is gathered only once for all rows.
    std::int64_t& along_lanes = rows ? chunk_ : width_;
    if (plan_.reuses_buffers) along_lanes = std::min(along_lanes, power_of_two_below(plan_.block));
    chunks_ = divide_up(reduced, chunk_);
    units_per_task_ = std::max<std::int64_t>(1, per_task / (width_ * std::max(std::min(chunk_, reduced), least / 2)));
  }

  void run(const simd_job& job, std::int64_t task) const {
    simd_feeder feeder{job};
    const std::int64_t kept = work_.over.kept.size, end = std::min((task + 1) * units_per_task_, strips_ * chunks_);
    for (std::int64_t unit = task * units_per_task_; unit < end; ++unit) {
      const std::int64_t chunk = chunks_ == 1 ? 0 : unit / strips_, first = (unit - chunk * strips_) * width_;
      const std::int64_t width = std::min(width_, kept - first);
      const std::int64_t start = chunk * chunk_, length = std::min(chunk_, work_.over.reduced.size - start);
      if (tile_width_ > 0)
        feed_tiles(feeder, first, width);
      else if (variant_.shape == form::rows)
        feeder.feed(first, start, length);
      else
        for (std::int64_t row = 0; row < length; ++row) feeder.feed(start + row, first, width, row);
      if (variant_.shape != form::map)
        feeder.finish(chunk * kept + first, width,
                      variant_.shape == form::rows ? divide_up(length, variant_.group()) : length, chunks_ > 1);
    }
    end_streaming(job);
  }

  /// Takes whole rows a few columns at a time, so that the next row finds the transposed array's lines in the cache.
  void feed_tiles(simd_feeder& feeder, std::int64_t first, std::int64_t count) const {
    const std::int64_t length = work_.over.kept.extents.back();
    for (std::int64_t column = 0; column < length; column += tile_width_)
      for (std::int64_t row = first; row < first + count; row += length)
        feeder.feed(0, row + column, std::min(tile_width_, length - column));
  }

  task work_;
  simd_variant variant_;
  feed_plan plan_;
  // A unit is one chunk of the reduced axes for one strip of the kept ones.
  std::int64_t width_ = 1, strips_ = 1, chunk_ = 1, chunks_ = 1, units_per_task_ = 1;
  std::int64_t tile_width_ = 0;
};

/// A task takes a few rows, which stay in the first-level cache if they can, through one stage after the other.
class staged_simd_schedule final : public schedule, public std::enable_shared_from_this<staged_simd_schedule> {
public:
  staged_simd_schedule(std::vector<task> stages, std::int64_t rows, const runtime::code_target& target)
      : stages_(std::move(stages)), rows_(rows) {
    int lane_bytes = 0;
    for (const task& each : stages_) lane_bytes = std::max(lane_bytes, lane_bytes_of(each.code));
    for (const task& each : stages_) plans_.emplace_back(each, choose_variant(each, lane_bytes, target));
    const std::int64_t length = stages_[0].over.reduced.size;
    rows_at_once_ = std::clamp<std::int64_t>(tuning.staged_elements / length, 1, tuning.least_strip);
    // Lanes that run across the rows need a whole group of them.
    for (const feed_plan& each : plans_)
      if (each.variant.shape == form::columns)
        rows_at_once_ = divide_up(rows_at_once_, each.variant.group()) * each.variant.group();
    const std::int64_t least = divide_up(tuning.least_staged_task, length * rows_at_once_);
    rows_per_task_ = rows_at_once_ * std::max(least, rows / rows_at_once_ / (target.workers * tuning.tasks_per_thread));
  }

  std::int64_t chunks() const override { return 1; }

  std::string key() const override {
    std::string key = "stages";
    for (const feed_plan& each : plans_) {
      key += each.work.code.key();
      ir::append_key(key, each.variant.shape, each.variant.unroll);
    }
    return key;
  }

  std::string source(math_mode mode) const override {
    std::vector<simd_stage> stages;
    for (const feed_plan& each : plans_) stages.push_back({each.work.code, each.variant});
    return emit_source(write_simd_kernel(stages), vector_dialect, mode);
  }

  entry_points find(const runtime::module& compiled) const override {
    return entry_points_in(compiled, plans_[0].variant);
  }

  void launch(runtime::launcher& on, entry_points entry, std::span<const ir::word> words) const override {
    std::vector<simd_job> jobs;
    jobs.reserve(plans_.size());
    for (std::vector<ir::word>& own : words_of_stages(stages_, words)) {
      jobs.push_back({plans_[jobs.size()],
                      reinterpret_cast<simd_run*>(entry.run),
                      reinterpret_cast<simd_finish*>(entry.finish),
                      std::move(own),
                      {},
                      std::ssize(jobs)});
    }
    jobs.back().streamed = streamed_accesses(jobs.back().plan, jobs.back().words);
    on.run_tasks(divide_up(rows_, rows_per_task_),
                 [self = shared_from_this(), jobs = std::move(jobs)](std::int64_t task) {
                   const std::int64_t end = std::min((task + 1) * self->rows_per_task_, self->rows_);
                   for (std::int64_t row = task * self->rows_per_task_; row < end; row += self->rows_at_once_)
                     for (const simd_job& each : jobs) self->run(each, row, std::min(self->rows_at_once_, end - row));
                   end_streaming(jobs.back());
                 });
  }

private:
  void run(const simd_job& job, std::int64_t first, std::int64_t rows) const {
    simd_feeder feeder{job};
    const domain& over = job.plan.work.over;
    const simd_variant& variant = job.plan.variant;
    if (variant.shape == form::map) {
      feeder.feed(0, first * (over.kept.size / rows_), rows * (over.kept.size / rows_));
    } else if (variant.shape == form::columns) {
      for (std::int64_t k = 0; k < over.reduced.size; ++k) feeder.feed(k, first, rows, k);
      feeder.finish(first, rows, over.reduced.size, /*in_chunks=*/false);
    } else {
      for (std::int64_t row = first; row < first + rows; ++row) {
        feeder.feed(row, 0, over.reduced.size);
        feeder.finish(row, 1, divide_up(over.reduced.size, variant.group()), /*in_chunks=*/false);
      }
    }
  }

  std::vector<task> stages_;
  std::deque<feed_plan> plans_;
  std::int64_t rows_, rows_at_once_ = 1, rows_per_task_ = 1;
};

}  // namespace

std::shared_ptr<const schedule> schedule_simd_stages(std::vector<task> stages, std::int64_t rows,
                                                     const runtime::code_target& target) {
  return std::make_shared<staged_simd_schedule>(std::move(stages), rows, target);
}

std::shared_ptr<const schedule> schedule_simd(task work, const runtime::code_target& target) {
  return std::make_shared<simd_schedule>(std::move(work), target);
}

}  // namespace lockstep::compiler
