// Fits a kernel to a grid of threads.
#include "codegen/gpu/source.hpp"
#include "passes/cost_model.hpp"
#include "runtime/abilities.hpp"
#include "runtime/buffer_arguments.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

namespace lockstep::compiler {
namespace {

using ir::prim;

/// Enough loads in flight to fill the memory bus, as long as the code stays small.
int choose_ways(const task& work, form shape) {
  const kernel& code = work.code;
  if (code.count(prim::loop) > 0) return 1;
  const int cost = code.body.cost() + code.combine.cost();
  if (shape == form::columns && work.over.reduced.size <= 4) return cost <= 256 ? 4 : 2;
  if (shape != form::map) return cost <= 12 ? 16 : cost <= 48 ? 8 : cost <= 256 ? 4 : 2;
  // Many gathers are often of neighbours, as in an interpolation, and the loads of other ways would evict their lines.
  if (code.count(prim::load_at) >= 4) return 1;
  int bytes = 0;
  for (const access& each : code.accesses) bytes += each.index ? 0 : ir::bytes_of(each.type);
  return cost <= 24 && bytes <= 8 ? 8 : cost <= 96 && bytes <= 48 ? 4 : cost <= 256 ? 2 : 1;
}

bool needs_wide_positions(const domain& over) {
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - (1 << 20);  // room for the ways past the end
  for (std::size_t k = 0; k < over.kept.layouts.size(); ++k) {
    std::int64_t reach = 0;
    for (const axis_set* set : {&over.kept, &over.reduced})
      for (const ir::axis each : set->layouts[k]) reach += (each.extent - 1) * std::abs(each.stride);
    if (reach >= limit) return true;
  }
  return over.kept.size * over.reduced.size >= limit;
}

unsigned abilities_for(const ir::program& code) {
  unsigned needed = 0;
  for (const ir::instruction& each : code.code) {
    if (each.type == float64) needed |= runtime::float64_arithmetic;
    if (each.callee != nullptr) needed |= abilities_for(each.callee->body);
    const bool computes = (each.code >= prim::add && each.code <= prim::less_equal) || each.code == prim::convert;
    if (!computes) continue;
    const dtype operand = code.code[each.in[0]].type;
    if (ir::is_float(operand) && (operand == float32 || each.type == float32)) needed |= runtime::float32_subnormals;
    if (each.type == float32 && (each.code == prim::divide || each.code == prim::sqrt))
      needed |= runtime::rounded_float32_division;
  }
  return needed;
}

class simt_schedule final : public schedule {
public:
  simt_schedule(task work, const runtime::code_target& target)
      : work_(std::move(work)),
        dialect_(simt_dialect(target.dialect)),
        lacks_(target.lacks),
        speed_(target),
        workers_(target.workers) {
    const domain& over = work_.over;
    tuning_.shape = form_of(work_.code, over);
    tuning_.warp = target.warp_size;
    // A team has all parts of each thread in local memory, of which a device may have only 32 KiB.
    if (uses_teams() && work_.code.parts() > 8) tuning_.shape = form::columns;
    tuning_.ways = choose_ways(work_, tuning_.shape);
    tuning_.in_parts = target.watchdog;
    tuning_.wide = needs_wide_positions(over);
    // A thread of a team loads neighbours, and the more it takes, the less a warp's loads coalesce.
    if (uses_teams()) tuning_.ways = std::min(tuning_.ways, 8);
    if (dialect_.takes_buffers) address_words_ = address_words(work_.code);
    reports_ = dialect_.takes_buffers && work_.code.count(prim::report_unless) > 0;

    std::vector<std::size_t> layouts;  // the first access with each set of strides
    for (std::size_t k = 0; k < work_.code.accesses.size(); ++k) {
      const auto known = std::ranges::find_if(layouts, [&](std::size_t other) {
        return over.kept.layouts[other] == over.kept.layouts[k] &&
               over.reduced.layouts[other] == over.reduced.layouts[k];
      });
      tuning_.kept.layout_of.push_back(static_cast<int>(known - layouts.begin()));
      if (known == layouts.end()) layouts.push_back(k);
    }
    describe(over.kept, layouts, tuning_.kept);
    if (tuning_.shape == form::map) {
      blocks_ = divide_up(over.kept.size, std::int64_t{simt_block} * tuning_.ways);
      return;
    }
    describe(over.reduced, layouts, tuning_.reduced);
    divide_reduction(target);
  }

  std::int64_t chunks() const override { return chunks_; }

  std::string key() const override {
    std::string key = work_.code.key();
    ir::append_key(key, tuning_.shape, tuning_.ways, tuning_.wide, tuning_.kept.rank, tuning_.reduced.rank);
    for (const int layout : tuning_.kept.layout_of) ir::append_key(key, layout);
    for (const simt_axes* set : {&tuning_.kept, &tuning_.reduced})
      for (const std::vector<stride_kind>& layout : set->layouts)
        for (const stride_kind each : layout) ir::append_key(key, each);
    return key;
  }

  std::string source(math_mode mode) const override {
    runtime::require_abilities(abilities_for(work_.code.body) | abilities_for(work_.code.combine), lacks_, mode);
    return simt_source(work_.code, tuning_, dialect_, mode);
  }

  entry_points find(const runtime::module& compiled) const override { return {compiled.function("lockstep_run")}; }

  void launch(runtime::launcher& on, entry_points entry, std::span<const ir::word> words) const override {
    std::vector<ir::word> parameter;
    parameter.reserve(address_words_.size() + 1 + words.size() + fields_.size());
    for (const std::size_t k : address_words_) parameter.push_back(words[k]);
    if (reports_) parameter.push_back(runtime::report_address);
    parameter.insert(parameter.end(), words.begin(), words.end());
    parameter.insert(parameter.end(), fields_.begin(), fields_.end());
    if (!tuning_.in_parts) return on.launch(entry.run, blocks_, simt_block, std::as_bytes(std::span{parameter}));
    parameter.push_back(0);
    for (std::int64_t first = 0, most = blocks_in_slice(words); first < blocks_; first += most) {
      parameter.back() = first;
      on.launch(entry.run, std::min(most, blocks_ - first), simt_block, std::as_bytes(std::span{parameter}));
    }
  }

private:
  /// As many as take about a slice of time, and enough to fill the device.
  [[nodiscard]] std::int64_t blocks_in_slice(std::span<const ir::word> words) const {
    const std::int64_t least = 4 * workers_;
    if (blocks_ <= least) return blocks_;
    const std::span<const ir::word> arguments = words.subspan(work_.code.table_word() + 1);
    const double operations =
        speed_.element_operations(work_.code.body, arguments) + speed_.element_operations(work_.code.combine, {});
    const auto elements = static_cast<double>(work_.over.kept.size * work_.over.reduced.size);
    const double slices = std::clamp(std::ceil(operations / speed_.slice_operations(elements)), 1.0, 1e12);
    return std::max(least, divide_up(blocks_, static_cast<std::int64_t>(slices)));
  }

  [[nodiscard]] bool uses_teams() const { return tuning_.shape == form::rows && tuning_.warp == 0; }

  void describe(const axis_set& set, std::span<const std::size_t> layouts, simt_axes& compiled) {
    compiled.rank = set.rank();
    fields_.push_back(set.size);
    for (int k = 1; k < set.rank(); ++k) {
      // Division by a multiplication and a shift, exact for any position (Granlund and Montgomery).
      const auto extent = static_cast<std::uint64_t>(set.extents[k]);
      const int shift = static_cast<int>(std::bit_width(extent - 1));
      const __uint128_t excess = (__uint128_t{1} << shift) - extent;
      fields_.insert(fields_.end(), {extent, static_cast<ir::word>((excess << (tuning_.wide ? 64 : 32)) / extent + 1),
                                     static_cast<ir::word>(shift)});
    }
    for (const std::size_t access : layouts) {
      std::vector<stride_kind>& kinds = compiled.layouts.emplace_back();
      for (const ir::axis each : set.layouts[access]) {
        kinds.push_back(each.stride == 0 ? stride_kind::zero : each.stride == 1 ? stride_kind::one : stride_kind::any);
        if (kinds.back() == stride_kind::any) fields_.push_back(each.stride);
      }
    }
  }

  /// Long chunks leave little for the next kernel to do; short ones keep all multiprocessors busy to the end.
  void divide_reduction(const runtime::code_target& target) {
    const bool rows = tuning_.shape == form::rows && !uses_teams();
    const std::int64_t threads_per_unit = rows ? tuning_.warp : 1, per_pass = threads_per_unit * tuning_.ways;
    const std::int64_t most = rows ? tuning_.warp : 1 << column_levels;
    const std::int64_t needed = divide_up(work_.over.reduced.size, per_pass);
    const std::int64_t enough_units = std::int64_t{target.workers} * 8192 / threads_per_unit;
    std::int64_t passes =
        power_of_two_below(std::clamp<std::int64_t>(needed * work_.over.kept.size / enough_units, 1, most));
    if (needed <= std::min(most, 8 * passes)) passes = power_of_two_above(needed);
    if (uses_teams()) passes = power_of_two_above(std::min<std::int64_t>(needed, simt_block));

    chunks_ = divide_up(needed, passes);
    const std::int64_t units = chunks_ * work_.over.kept.size;
    blocks_ = divide_up(units * (uses_teams() ? passes : threads_per_unit), simt_block);
    fields_.insert(fields_.end(), {static_cast<ir::word>(units), static_cast<ir::word>(passes)});
    for (const int stride : work_.result_strides) fields_.push_back(chunks_ == 1 ? stride : 1);
  }

  task work_;
  const dialect& dialect_;
  unsigned lacks_;
  cost_model speed_;
  std::int64_t workers_;
  simt_tuning tuning_{};
  std::vector<ir::word> fields_;  ///< those that follow a launch's words
  std::vector<std::size_t> address_words_;
  bool reports_ = false;
  std::int64_t blocks_ = 1, chunks_ = 1;
};

}  // namespace

std::shared_ptr<const schedule> schedule_simt(task work, const runtime::code_target& target) {
  return std::make_shared<simt_schedule>(std::move(work), target);
}

}  // namespace lockstep::compiler
