#include <lockstep/error.hpp>

#include "routines/gpu/source.hpp"
#include "routines/scatter/scatter.hpp"
#include "runtime/abilities.hpp"

#include <fmt/core.h>

namespace lockstep::routines {
namespace {

constexpr gpu::job_layout layout{offsetof(scatter_job, terms), sizeof(scatter_job)};

/// What a block takes at once.
constexpr i64 block_terms = 4 * i64{gpu::block_threads};

/// More sums than this do not fit a block's shared memory.
constexpr i64 most_shared_tallies = 4096;

/// When the terms of an exact sum are first grouped by their cells.
struct bucket_tuning {
  i64 least_table_bytes = 48 << 20;  ///< smaller tables stay in the last cache anyway
  i64 least_terms = 1 << 19;
  i64 bucket_table_bytes = 4 << 20;
  i64 tile_bytes = 24 << 10;
};
constexpr bucket_tuning bucketing;

/// When several sets of terms have joint sums; see joint_kernels.h.
struct joint_tuning {
  i64 most_table_bytes = 32 << 20;  ///< larger tables miss the last cache
  i64 most_leftover_percent = 18;   ///< in the sample
  i64 leftover_room_percent = 25;
  int spare_bits_of_float64 = 6;  ///< two limbs can afford a more generous bound
};
constexpr joint_tuning joining;

/// Queues the grouping, and returns the job with the grouped terms.
using grouping = std::function<scatter_job(scatter_job, std::byte* scratch)>;

/// Prepares one scatter.
class scatter_planner {
public:
  scatter_planner(const call_site& site, combiner how)
      : site_(site),
        how_(how),
        type_(combined_type(how, site.operands[0].type)),
        job_(scatter_job_at(site)),
        lacks_(site.device.target().lacks),
        term_blocks_(gpu::blocks_for(site.device, job_.terms, block_terms)),
        has_wide_counters_(job_.terms >= UINT32_MAX || (is_hashed() && site.operands[0].shape->size >= UINT32_MAX)) {
    if (has_wide_counters_ && (lacks_ & runtime::wide_atomics) != 0)
      throw device_error(
          fmt::format("a scatter on {} takes fewer than 2^32 indices into fewer than 2^32 elements; work in "
                      "smaller pieces, or use another device",
                      site.device.id()));
  }

  [[nodiscard]] ir::prepared_routine prepare() const {
    const bool may_reorder =
        site_.mode == math_mode::fast && ir::is_float(type_) && (lacks_ & runtime::float_atomics) == 0;
    if (how_ == combiner::add && ir::is_inexact(type_) && !may_reorder)
      return joint_sums_pay() ? add_jointly() : for_each_set(site_, add_exactly());
    return how_ == combiner::assign && job_.value_step != 0 ? assign_last_terms() : for_each_set(site_, merge());
  }

private:
  [[nodiscard]] bool is_hashed() const { return job_.hash_shift != 0; }
  [[nodiscard]] std::size_t counter_bytes() const { return has_wide_counters_ ? sizeof(u64) : sizeof(u32); }

  /// The room for `tallies` sums in shared memory, or 0. They are kept there if each has many terms.
  [[nodiscard]] i64 shared_room(i64 tallies) const {
    const i64 room = tallies > most_shared_tallies / 2 ? most_shared_tallies : most_shared_tallies / 2;
    const bool shares = tallies > 0 && tallies <= room && !is_hashed() && job_.terms >= 64 * tallies &&
                        gpu::fits_shared_memory(site_.device, room * ir::bytes_of(uint64));
    return shares ? room : 0;
  }

  [[nodiscard]] gpu::source source_with(i64 tallies) const {
    gpu::source source =
        how_ == combiner::assign ? gpu::source::moving(site_, type_) : gpu::source::computing(site_, type_);
    source.define_type("Offset", site_.operands[1].type);
    source.define("HAS_WIDE_COUNTERS", has_wide_counters_);
    source.define("SHARED_TALLIES", shared_room(tallies));
    return source;
  }

  /// See merge_kernels.h.
  [[nodiscard]] const char* merging_method() const {
    if (how_ == combiner::assign) return "BY_STORE";
    if (how_ == combiner::add && type_ == uint64) return "BY_TALLIES";
    if (how_ == combiner::add && ir::bytes_of(type_) >= 4) return "BY_ATOMIC_ADD";
    if (needs_sorted_terms(site_.device.target(), how_, type_)) return "BY_SORTED_TERMS";
    return ir::bytes_of(type_) == 8 ? "BY_WIDE_EXCHANGE" : "BY_EXCHANGE";
  }

  [[nodiscard]] ir::prepared_routine merge() const {
    gpu::source source = source_with(how_ == combiner::add && type_ == uint64 ? job_.slots : 0);
    source.define(merging_method());
    if (how_ != combiner::assign) source.define_combiner(how_);
    const gpu::kernel work = source.compile("routines/scatter/merge_kernels.h", layout, site_.mode)["merge"];
    return {.run = [work, job = job_, blocks = term_blocks_](const ir::routine_arguments& given) {
      work.run_blocks(blocks, with_addresses(job, given));
    }};
  }

  [[nodiscard]] ir::prepared_routine assign_last_terms() const {
    gpu::source source = source_with(0);
    source.define("BY_LAST_TERM");
    const gpu::compiled_source code = source.compile("routines/scatter/merge_kernels.h", layout, site_.mode);
    const gpu::kernel find = code["find_last_terms"], assign = code["assign_last_terms"];
    scratch_plan plan;
    const std::size_t keys = plan.add(is_hashed() ? job_.slots : 0, counter_bytes()),
                      last_terms = plan.add(job_.slots, counter_bytes());
    return {plan.bytes(), [=, extents = job_, blocks = term_blocks_](const ir::routine_arguments& given) {
              scatter_job job = with_addresses(extents, given);
              job.keys = given.scratch + keys;
              job.tallies = at<u64>(given.scratch, last_terms);
              clear(*code.stream, given.scratch, plan.bytes());
              find.run_blocks(blocks, job);
              assign.run_threads(job.slots, job);
            }};
  }

  /// Adds its scratch memory to the plan. Empty where grouping does not pay.
  [[nodiscard]] grouping group_terms(scratch_plan& plan) const {
    const i64 cell_bytes = 3 * ir::bytes_of(type_), offset_bytes = ir::bytes_of(site_.operands[1].type);
    if (is_hashed() || has_wide_counters_ || job_.value_step == 0 || job_.terms < bucketing.least_terms ||
        job_.slots * cell_bytes < bucketing.least_table_bytes)
      return {};
    const i64 bucket_cells =
        std::max(bucketing.bucket_table_bytes / cell_bytes, groups_of(gpu::block_threads, job_.slots));
    const i64 items = bucketing.tile_bytes / gpu::block_threads / (offset_bytes + ir::bytes_of(type_));
    gpu::source source = source_with(0);
    source.define("ITEMS", items);
    const gpu::compiled_source code = source.compile("routines/scatter/bucket_kernels.h", layout, site_.mode);
    const gpu::kernel count = code["count_buckets"], fill = code["fill_buckets"];
    const std::size_t buckets = plan.add(2 * i64{gpu::block_threads}, sizeof(u32)),
                      offsets = plan.add(job_.terms, offset_bytes), values = plan.add(job_.terms, itemsize(type_));
    return [=, blocks = term_blocks_](scatter_job job, std::byte* scratch) {
      job.buckets = at<u32>(scratch, buckets);
      job.grouped_offsets = scratch + offsets;
      job.grouped_values = scratch + values;
      job.bucket_shift = static_cast<i64>(std::bit_width(static_cast<u64>(bucket_cells - 1)));
      clear(*code.stream, job.buckets, offsets - buckets);
      count.run_blocks(blocks, job);
      fill.run_blocks(groups_of(items * gpu::block_threads, job.terms), job);
      job.offsets = job.grouped_offsets;
      job.values = job.grouped_values;
      return job;
    };
  }

  [[nodiscard]] i64 limb_total() const { return job_.slots * (ir::bytes_of(type_) / 4); }
  /// See sum_kernels.h for these two.
  [[nodiscard]] bool has_dense_terms() const {
    return limb_total() > most_shared_tallies && job_.terms >= 4 * job_.slots;
  }
  [[nodiscard]] i64 sharer_count() const {
    return shared_room(limb_total()) == 0 ? ir::bytes_of(type_) / 4 : 1;  // shared memory has no sectors
  }

  [[nodiscard]] gpu::source source_for_sums(i64 joint_sets) const {
    gpu::source source = source_with(limb_total());
    source.define("IS_DENSE", has_dense_terms());
    source.define("SHARERS", sharer_count());
    source.define("SETS", joint_sets);
    source.define_as("Wide", "Part");
    source.define_as("wide_from_bits", "from_bits");
    return source;
  }

  [[nodiscard]] ir::prepared_routine add_exactly() const {
    const i64 places = job_.slots * ir::part_count(type_), limbs = limb_total(), sharers = sharer_count();
    const bool is_dense = has_dense_terms();
    const gpu::source source = source_for_sums(1);
    const gpu::compiled_source code = source.compile("routines/scatter/sum_kernels.h", layout, site_.mode);
    const gpu::kernel open = code["open_sums"], measure = code["measure"], deposit = code["deposit"],
                      close = code["close_sums"];

    scratch_plan plan;
    const std::size_t bounds = plan.add(2, sizeof(u32)), keys = plan.add(is_hashed() ? job_.slots : 0, counter_bytes()),
                      scales = plan.add(places, sizeof(u32)),
                      tallies = plan.add(is_dense ? 2 * limbs : limbs, sizeof(u64));
    const grouping group = group_terms(plan);
    // Grouped terms must be taken in order, which blocks that loop over them soon fail to do.
    const i64 blocks = group ? groups_of(block_terms, job_.terms) : term_blocks_;
    return {plan.bytes(), [=, extents = job_](const ir::routine_arguments& given) {
              scatter_job job = with_addresses(extents, given);
              if (group) job = group(job, given.scratch);
              job.bounds = at<u32>(given.scratch, bounds);
              job.keys = given.scratch + keys;
              job.scales = at<u32>(given.scratch, scales);
              job.tallies = at<u64>(given.scratch, tallies);
              clear(*code.stream, given.scratch, is_dense ? scales : tallies);
              if (is_dense) open.run_threads(places, job);
              measure.run_blocks(blocks, job);
              if (!is_dense) open.run_threads(places, job);
              deposit.run_blocks(group ? blocks * sharers : blocks, job);
              close.run_threads(places, job);
            }};
  }

  [[nodiscard]] i64 joint_limb_total() const {
    return limb_total() * static_cast<i64>(std::bit_ceil(set_count(site_)));
  }

  [[nodiscard]] bool joint_sums_pay() const {
    const std::size_t sets = set_count(site_);
    return sets > 1 && sets <= most_sets && ir::is_float(type_) && has_dense_terms() && !has_wide_counters_ &&
           joint_limb_total() * ir::bytes_of(uint64) <= joining.most_table_bytes;
  }

  [[nodiscard]] ir::prepared_routine add_jointly() const {
    const i64 sets = static_cast<i64>(set_count(site_)), blocks = term_blocks_;
    // The last set meets the sums of all the others.
    const auto earlier_terms = static_cast<u64>((sets - 1) * job_.terms / job_.slots);
    gpu::source source = source_for_sums(sets);
    source.define("HEADROOM", static_cast<i64>(std::bit_width(earlier_terms)) +
                                  (type_ == float64 ? joining.spare_bits_of_float64 : 0));
    source.define("MOST_LEFTOVER_PERCENT", joining.most_leftover_percent);
    const gpu::compiled_source code = source.compile("routines/scatter/joint_kernels.h", layout, site_.mode);
    const gpu::kernel open = code["open_sums"], survey = code["survey_sets"], deposit_all = code["deposit_jointly"],
                      measure = code["measure"], deposit = code["deposit"], close = code["close_sums"];

    scatter_job extents = job_;
    extents.leftover_room = job_.terms / blocks * joining.leftover_room_percent / 100;
    const i64 leftovers = sets * blocks * extents.leftover_room;
    scratch_plan plan;
    const std::size_t bounds = plan.add(2 * sets, sizeof(u32)), findings = plan.add(1, sizeof(set_survey)),
                      joint_tallies = plan.add(joint_limb_total(), sizeof(u64)),
                      scales = plan.add(job_.slots, sizeof(u32)), tallies = plan.add(2 * limb_total(), sizeof(u64)),
                      counts = plan.add(sets * blocks, sizeof(u32)),
                      offsets = plan.add(leftovers, itemsize(site_.operands[1].type)),
                      values = plan.add(leftovers, itemsize(type_));
    return {plan.bytes(), [=](const ir::routine_arguments& given) {
              scatter_job job = extents;
              for (i64 set = 0; set < sets; ++set) {
                job = with_addresses(job, given, set);
                job.set_offsets[set] = job.offsets;
                job.set_values[set] = job.values;
              }
              job.survey = at<set_survey>(given.scratch, findings);
              job.joint_tallies = at<u64>(given.scratch, joint_tallies);
              job.scales = at<u32>(given.scratch, scales);
              job.tallies = at<u64>(given.scratch, tallies);
              job.leftover_counts = at<u32>(given.scratch, counts);
              job.grouped_offsets = given.scratch + offsets;
              job.grouped_values = given.scratch + values;
              clear(*code.stream, given.scratch, scales);
              for (i64 set = 0; set < sets; ++set) {
                job = with_addresses(job, given, set);
                job.set = set;
                job.bounds = at<u32>(given.scratch, bounds) + 2 * set;
                open.run_threads(job.slots, job);
                if (set == 0) {
                  survey.run_blocks(1, job);
                  deposit_all.run_blocks(blocks, job);
                }
                measure.run_blocks(blocks, job);
                deposit.run_blocks(blocks, job);
                close.run_threads(job.slots, job);
              }
            }};
  }

  const call_site& site_;
  combiner how_;
  dtype type_;
  scatter_job job_;
  unsigned lacks_;
  i64 term_blocks_;
  bool has_wide_counters_;
};

}  // namespace

bool needs_sorted_terms(const runtime::code_target& target, combiner how, dtype type) {
  if (target.model != runtime::execution_model::simt || how == combiner::assign || how == combiner::add) return false;
  const bool order_shows = ir::is_complex(type) || (ir::is_float(type) && how == combiner::multiply);
  return order_shows || (ir::bytes_of(type) == 8 && (target.lacks & runtime::wide_atomics) != 0);
}

ir::prepared_routine scatter_on_gpu(const call_site& site, const kind::scatter& asked) {
  return scatter_planner{site, asked.how}.prepare();
}

}  // namespace lockstep::routines
