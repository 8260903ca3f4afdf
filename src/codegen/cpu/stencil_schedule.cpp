// Fits a step to a pool of threads with vectors: the steps of a temporal block, and its tiles.
#include "codegen/cpu/stencil_tile.hpp"
#include "codegen/emit/emit.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::compiler::stencil {
namespace {

/// In cycles of one core. They need to be right only about which layout is faster.
struct core_model {
  double launch_cycles = 4000, wake_cycles = 20000, call_cycles = 80, row_cycles = 20, run_cycles = 150;
  double cycles_a_byte = 0.3;  ///< to or from memory, with every core at it
  /// To or from the second-level cache; and if the rings overflow it, for each time that they would fill it.
  double cycles_a_cached_byte = 0.008, cycles_an_evicted_byte = 0.02;
  double piece_instructions = 6;  ///< for each vector that is reduced in pieces
  double prefetcher_start_bytes = 256;
  int first_cache_bytes = 28 << 10;
};
constexpr core_model core;

class simd_temporal_block final : public schedule, public std::enable_shared_from_this<simd_temporal_block> {
public:
  simd_temporal_block(step work, int lanes, point tile) : work_(std::move(work)), lanes_(lanes), tile_(tile) {}

  std::int64_t chunks() const override { return 1; }
  std::string key() const override { return work_.key(); }
  std::string source(math_mode mode) const override {
    return emit_source(write_simd_kernel(work_, lanes_), vector_dialect, mode);
  }
  entry_points find(const runtime::module& compiled) const override { return {compiled.function("lockstep_run")}; }

  void launch(runtime::launcher& on, entry_points entry, std::span<const ir::word> words) const override {
    simd_job job{work_,
                 lanes_,
                 {work_, static_cast<int>(words[work_.steps_word()])},
                 reinterpret_cast<stage_function*>(entry.run),
                 {words.begin(), words.end()}};
    job.words.insert(job.words.end(), work_.constants.begin(), work_.constants.end());
    on.run_tasks(
        tiles(z_axis) * tiles(y_axis) * tiles(x_axis),
        [self = shared_from_this(), job = std::move(job)](std::int64_t task) { run_tile(job, self->tile(task)); });
  }

private:
  [[nodiscard]] std::int64_t tiles(int axis) const { return divide_up(work_.grid.high[axis], tile_[axis]); }

  [[nodiscard]] box tile(std::int64_t number) const {
    box cells;
    for (int axis = x_axis; axis >= z_axis; --axis) {
      cells.low[axis] = number % tiles(axis) * tile_[axis];
      cells.high[axis] = cells.low[axis] + tile_[axis];
      number /= tiles(axis);
    }
    return cells.within(work_.grid);
  }

  step work_;
  int lanes_;
  point tile_;
};

class cost_model {
public:
  cost_model(const step& work, const runtime::code_target& target, int lanes)
      : work_(work), target_(target), lanes_(lanes) {
    for (const stage& each : work.stages) {
      instructions_ += each.plain.cost() + static_cast<double>(each.results.size());
      for (const tap& from : planes_read(each)) touched_ += ir::bytes_of(work.fields[from.field].type);
      for (const int result : each.results) touched_ += 2 * ir::bytes_of(work.fields[result].type);
    }
    pieces_ = static_cast<int>(std::ranges::count_if(work.logs, [](const array& each) { return each.piece > 1; }));
    instructions_ += core.piece_instructions * pieces_;
    std::tie(loaded_, stored_) = work.traffic();
    const double bytes = static_cast<double>(work.grid.size()) * (loaded_ + stored_);
    memory_cycles_ = core.cycles_a_byte / (bytes < static_cast<double>(target.cache_bytes) * target.workers ? 4 : 1);
  }

  /// For a step in kernels of its own.
  [[nodiscard]] double single() const {
    const auto kernels = static_cast<double>(work_.stages.size() + work_.regions.size() - 1 + work_.saved_launches);
    const double cell = instructions_ / lanes_ + memory_cycles_ * (loaded_ + 2 * stored_ + work_.saved_bytes);
    const auto rows = static_cast<double>(work_.grid.high[z_axis] * work_.grid.high[y_axis]);
    const double row =
        std::min(core.run_cycles, 8 * static_cast<double>(work_.grid.high[x_axis]));  // short ones are packed
    const double all =
        static_cast<double>(work_.grid.size()) * cell + rows * row * static_cast<double>(work_.stages.size());
    return kernels * core.launch_cycles + std::min(all, all / target_.workers + core.wake_cycles);
  }

  /// For a step in a temporal block of `steps`.
  [[nodiscard]] double blocked(int steps, int ring_bytes, const point& tile) const {
    std::array<double, grid_rank> held{}, mean{};
    double tiles = 1;
    for (int axis = 0; axis < grid_rank; ++axis) {
      const std::int64_t count = divide_up(work_.grid.high[axis], tile[axis]);
      const double halo =
          count > 1 || work_.periodic[axis] ? steps * (work_.reach.before[axis] + work_.reach.after[axis]) : 0;
      held[axis] = static_cast<double>(tile[axis]) + halo + (axis == x_axis && halo > 0 ? lanes_ : 0);
      mean[axis] = held[axis] - halo / 2;
      tiles *= static_cast<double>(count);
    }
    const double plane = held[y_axis] * held[x_axis], cached = plane * ring_bytes;
    const auto stages = static_cast<double>(work_.stages.size());
    const double row = stages * core.row_cycles + pieces_ * core.run_cycles +
                       mean[x_axis] * (instructions_ / 2 / lanes_ + cycles_a_ring_byte(cached) * touched_);
    const double copies =
        held[z_axis] * held[y_axis] *
        (static_cast<double>(work_.arrays.size()) * core.run_cycles + held[x_axis] * (loaded_ + stored_) / 32);
    const double compute = copies + steps * mean[z_axis] * (stages * core.call_cycles + mean[y_axis] * row);
    // A short run from memory is over before the prefetcher has caught on.
    const double run = 1 + core.prefetcher_start_bytes / (held[x_axis] * loaded_ + 1);
    const double memory = memory_cycles_ * run *
                          (plane * held[z_axis] * loaded_ +
                           2.0 * stored_ * static_cast<double>(tile[z_axis] * tile[y_axis] * tile[x_axis]));
    // A thread that starts late holds the others up by a part of a tile.
    const double rounds = std::ceil(tiles / target_.workers) + (tiles > 1 && target_.workers > 1 ? 0.2 : 0);
    return (core.launch_cycles + (tiles > 1 ? core.wake_cycles : 0) + rounds * (compute + memory + cached / 16)) /
           steps;
  }

private:
  [[nodiscard]] double cycles_a_ring_byte(double all_bytes) const {
    if (all_bytes <= std::min(core.first_cache_bytes, target_.cache_bytes / 8)) return 0;
    if (all_bytes <= 0.5 * target_.cache_bytes) return core.cycles_a_cached_byte;
    return core.cycles_an_evicted_byte * all_bytes / target_.cache_bytes;
  }

  const step& work_;
  const runtime::code_target& target_;
  int lanes_;
  double instructions_ = 0, touched_ = 0, memory_cycles_;
  int loaded_ = 0, stored_ = 0, pieces_ = 0;
};

/// The extents of tiles that divide an axis into 1, 2, 3, 4, 6, 8, 12, ... parts.
std::vector<std::int64_t> divisions(std::int64_t length, std::int64_t unit, std::int64_t least) {
  std::vector<std::int64_t> extents;
  for (std::int64_t parts = 1; parts == 1 || length / parts >= least;
       parts += std::max<std::int64_t>(power_of_two_below(parts) / 2, 1))
    extents.push_back(divide_up(divide_up(length, parts), unit) * unit);
  return extents;
}

}  // namespace

temporal_block fit_simd(step work, const runtime::code_target& target) {
  const int lanes = target.vector_bytes / lane_bytes_of(work);
  const cost_model cycles{work, target, lanes};
  const point& extents = work.grid.high;
  const auto least_planes = std::max<std::int64_t>(8, extents[z_axis] / 4 / target.workers);
  const std::vector<std::int64_t> planes = divisions(extents[z_axis], 1, least_planes);
  const std::vector<std::int64_t> rows = divisions(extents[y_axis], 1, 4);
  const std::int64_t unit = std::max(lanes, work.longest_piece());
  const std::vector<std::int64_t> columns = divisions(extents[x_axis], unit, 2 * unit);
  temporal_block best{nullptr, 0, {}};
  double least = cycles.single();
  for (const int steps : work.is_straight() ? std::vector{1} : std::vector{2, 3, 4, 6, 8, 12, 24, 48}) {
    if (!work.allows_depth(steps)) continue;
    const int ring_bytes = pipeline{work, steps}.bytes();
    for (const std::int64_t z : planes)
      for (const std::int64_t y : rows)
        for (const std::int64_t x : columns)
          if (const double cost = cycles.blocked(steps, ring_bytes, {z, y, x}); cost < least) {
            least = cost;
            best = {nullptr, steps, {z, y, x}};
          }
  }
  if (best.depth == 0) throw obstacle{no_gain};
  best.how = std::make_shared<simd_temporal_block>(std::move(work), lanes, best.tile);
  return best;
}

}  // namespace lockstep::compiler::stencil
