#include "routines/gpu/source.hpp"
#include "routines/scan/scan.hpp"
#include "routines/scratch.hpp"
#include "routines/sort/sort.hpp"
#include "runtime/abilities.hpp"

#include <bit>
#include <optional>

namespace lockstep::routines {
namespace {

constexpr gpu::job_layout layout{offsetof(sort_job, rows), sizeof(sort_job)};

static_assert(gpu::block_threads == digits, "each thread of a radix sort looks after one digit");

/// Rows up to this long are sorted in shared memory.
constexpr int short_tile = 2048;

gpu::source source_for(const call_site& site) {
  gpu::source source = gpu::source::moving(site, site.operands[0].type);
  source.define("IS_FLOAT", ir::is_float(site.operands[0].type));
  return source;
}

ir::prepared_routine bitonic_sort(const call_site& site, sort_job job, bool positions) {
  gpu::source source = source_for(site);
  source.define("TILE", short_tile);
  const gpu::kernel sort_rows = source.compile("routines/sort/bitonic_kernels.h", layout, site.mode)["sort_rows"];
  job.width_bits = static_cast<i64>(std::bit_width(static_cast<u64>(job.length - 1)));
  return {.run = [=](const ir::routine_arguments& given) {
    sort_rows.run_blocks(groups_of(short_tile >> job.width_bits, job.rows), with_addresses(job, given, positions));
  }};
}

struct radix_tuning {
  int items;     ///< in a thread
  int resident;  ///< blocks in a multiprocessor
};

/// `widest` is the size of an element or of its position. On an H200, other tiles from 3072 to 8192 elements took 1% to
/// 22% longer. Without shuffles, a tile must leave room in the 32 KiB of shared memory that every device has.
radix_tuning tune_radix_sort(const runtime::device& on, std::size_t widest, bool positions) {
  if (!gpu::has_shuffles(on)) return {widest == 8 ? 6 : 12, 1};
  if (widest == 8) return {16, positions ? 2 : 3};
  return {positions ? 20 : 28, 3};
}

/// Sums the counts of digits along the tiles of each row.
ir::prepared_routine summing_tile_counts(const call_site& site, const sort_job& job, i64 tiles_in_row) {
  scan_job extents{};
  extents.outer = job.rows;
  extents.length = tiles_in_row;
  extents.inner = digits;
  return scan_extents_on_gpu(site, extents, combiner::add, uint64);
}

/// The lowest byte that must be sorted by, so that an element of random bits ties with about one other at most.
i64 first_pass_for(i64 length, i64 element_bytes) {
  return std::max<i64>(element_bytes - groups_of(8, static_cast<i64>(std::bit_width(static_cast<u64>(length - 1)))), 0);
}

ir::prepared_routine radix_sort(const call_site& site, const sort_job& extents, bool positions) {
  const bool skips_low_bytes = extents.first_pass > 0;
  const std::size_t element_bytes = itemsize(site.operands[0].type);
  const dtype position_type = !positions ? uint8 : extents.length > UINT32_MAX ? uint64 : uint32;
  const radix_tuning tuned = tune_radix_sort(site.device, std::max(element_bytes, itemsize(position_type)), positions);
  const bool looks_back = (site.device.target().lacks & runtime::forward_progress) == 0;

  gpu::source source = source_for(site);
  source.define_type("Position", position_type);
  source.define("POSITIONS", positions);
  source.define("ITEMS", tuned.items);
  source.define("RESIDENT", tuned.resident);
  source.define("LOOKS_BACK", looks_back);
  source.define("SKIPS_LOW_BYTES", skips_low_bytes);
  const gpu::compiled_source code = source.compile("routines/sort/radix_kernels.h", layout, site.mode);
  const gpu::kernel count_digits = code["count_digits"], sort_pass = code["sort_pass"];
  const auto count_tiles = looks_back ? std::nullopt : std::optional{code["count_tiles"]};
  const auto order_ties = skips_low_bytes ? std::optional{code["order_ties"]} : std::nullopt;

  const i64 passes = static_cast<i64>(element_bytes), rows = extents.rows, size = rows * extents.length;
  const i64 tiles_in_row = groups_of(gpu::block_threads * tuned.items, extents.length), tiles = rows * tiles_in_row;
  const i64 count_blocks = rows * groups_of(rows, gpu::blocks_for(site.device, size, 16 * gpu::block_threads));
  const ir::prepared_routine sum_counts =
      looks_back ? ir::prepared_routine{} : summing_tile_counts(site, extents, tiles_in_row);

  scratch_plan plan;
  const std::size_t starts = plan.add(rows * passes * digits, sizeof(u64)), taken = plan.add(passes, sizeof(u32)),
                    progress = plan.add(tiles * digits, sizeof(u64));
  const std::size_t cleared_bytes = looks_back ? plan.bytes() : progress;
  const std::size_t spare = plan.add(size, element_bytes), second_spare = plan.add(positions ? size : 0, element_bytes),
                    spare_positions = plan.add(positions ? size : 0, itemsize(position_type)),
                    nodes = plan.add(1, sum_counts.scratch_bytes);
  return {plan.bytes(), [=, stream = &site.device.default_stream()](const ir::routine_arguments& given) {
            sort_job job = with_addresses(extents, given, positions);
            job.starts = at<u64>(given.scratch, starts);
            job.tiles_taken = at<u32>(given.scratch, taken);
            job.progress = at<u64>(given.scratch, progress);
            clear(*stream, given.scratch, cleared_bytes);
            count_digits.run_blocks(count_blocks, job);
            // Passes alternate between two buffers, so that the last pass writes the first of them.
            void* const element_buffers[] = {positions ? given.scratch + second_spare : job.out, given.scratch + spare};
            void* const position_buffers[] = {job.positions_out, positions ? given.scratch + spare_positions : nullptr};
            for (job.pass = job.first_pass; job.pass < passes; ++job.pass) {
              const i64 passes_left = passes - 1 - job.pass + skips_low_bytes;
              job.out = positions && passes_left == 0 ? nullptr : element_buffers[passes_left % 2];
              job.positions_out = position_buffers[passes_left % 2];
              if (count_tiles) {
                std::byte* const counts[] = {given.scratch + progress};
                count_tiles->run_blocks(tiles, job);
                sum_counts.run({counts, counts, sum_counts.scratch_bytes > 0 ? given.scratch + nodes : nullptr});
              }
              sort_pass.run_blocks(tiles, job);
              job.in = job.out;
              job.positions_in = job.positions_out;
            }
            job.positions_out = position_buffers[0];
            if (order_ties) order_ties->run_threads(size, job);
          }};
}

}  // namespace

ir::prepared_routine sort_on_gpu(const call_site& site, const kind::sort& asked) {
  sort_job job = job_at(site, asked);
  if (asked.is_uniform && asked.positions)
    job.first_pass = first_pass_for(job.length, ir::bytes_of(site.operands[0].type));
  return job.length <= short_tile ? bitonic_sort(site, job, asked.positions) : radix_sort(site, job, asked.positions);
}

}  // namespace lockstep::routines
