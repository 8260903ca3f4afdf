// Compiles the kernels of this folder for the types at hand, and queues them.
#include "routines/order/backends.hpp"
#include "routines/order/gpu/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace lockstep::order::gpu {
namespace {

constexpr int usual_threads = 256;

class kernel {
public:
  kernel(runtime::stream& stream, void* function, int threads)
      : stream_(&stream), function_(function), threads_(threads) {}

  template <class Job>
  void run_blocks(i64 blocks, const Job& job) const {
    stream_->launch(function_, blocks, threads_, std::as_bytes(std::span{&job, 1}));
  }
  template <class Job>
  void run_threads(i64 count, const Job& job) const {
    run_blocks(groups_of(threads_, count), job);
  }

private:
  runtime::stream* stream_;
  void* function_;
  int threads_;
};

class program {
public:
  /// `choices` declares the names that the files leave open.
  program(const routines::call_site& site, std::string_view choices, std::initializer_list<std::string_view> files,
          int threads = usual_threads)
      : stream_(&site.device.default_stream()), threads_(threads) {
    module_ =
        site.device.compile(fmt::format("{}\nnamespace lockstep::order {{\nconstexpr int threads = {};\n{}\n{}{}}}\n",
                                        sources::shared, threads, choices, sources::common, fmt::join(files, "")),
                            site.mode);
  }

  [[nodiscard]] kernel operator[](const char* name) const { return {*stream_, module_->function(name), threads_}; }

private:
  runtime::stream* stream_;
  std::shared_ptr<const runtime::module> module_;
  int threads_;
};

std::string name_of(dtype type) {
  const char letter = ir::is_complex(type) ? 'c' : ir::is_float(type) ? 'f' : ir::is_signed(type) ? 'i' : 'u';
  return fmt::format("{}{}", letter, ir::bits_of(type));
}

std::string rule_for(combiner how, dtype type) {
  return fmt::format("using Rule = {}_rule; using T = {};", order::name_of(how), name_of(type));
}

/// For kernels that loop: enough to fill the GPU, and so many that no block counts to 2^31.
i64 blocks_for(const routines::call_site& site, i64 items, i64 least_for_block) {
  return std::clamp<i64>(items / least_for_block, 1, std::max(8 * i64{site.device.target().workers}, items >> 30));
}

runner<select_job> select_with(const routines::call_site& site, const char* name, std::size_t item_bytes,
                               bool positions) {
  const program code{
      site, fmt::format("using T = u{}; constexpr bool positions = {};", 8 * item_bytes, positions), {sources::select}};
  return {0, [work = code[name]](select_job job, std::byte*) {
            work.run_threads(32 * groups_of(select_job::tile, job.length), job);
          }};
}

/// `count` is 0 where tallies cannot be private.
std::string scatter_choices(const routines::call_site& site, const scatter_job& job, i64 count) {
  const bool pays = count > 0 && count <= 4096 && job.hash_shift == 0 && job.terms >= 64 * count;
  return fmt::format("using Offset = {}; constexpr int private_tallies = {};", name_of(site.operands[1].type),
                     !pays          ? 0
                     : count > 2048 ? 4096
                                    : 2048);
}

i64 term_blocks(const routines::call_site& site, const scatter_job& job) {
  return blocks_for(site, job.terms, 4 * usual_threads);
}

runner<scatter_job> add_densely(const routines::call_site& site, scatter_job job, dtype type) {
  const i64 places = job.slots * ir::part_count(type), blocks = term_blocks(site, job);
  const program code{site,
                     fmt::format("using T = {}; constexpr int parts = {}; {}", name_of(ir::part_type(type)),
                                 ir::part_count(type), scatter_choices(site, job, 0)),
                     {sources::scatter_common, sources::scatter_sum, sources::scatter_dense}};
  const kernel survey = code["survey"], measure = code["measure_densely"], deposit = code["deposit_densely"],
               close = code["close_densely"];
  scratch_plan plan;
  const std::size_t bounds = plan.add(2, sizeof(u32)), scales = plan.add(places, sizeof(u32)),
                    tallies = plan.add(2 * places, sizeof(u64));
  return {plan.bytes(), [=, stream = &site.device.default_stream()](scatter_job now, std::byte* scratch) {
            now.bounds = at<u32>(scratch, bounds);
            now.scales = at<u32>(scratch, scales);
            now.tallies = at<u64>(scratch, tallies);
            clear(*stream, scratch, scales);
            survey.run_threads(places, now);
            measure.run_blocks(blocks, now);
            deposit.run_blocks(blocks, now);
            close.run_threads(places, now);
          }};
}

runner<scatter_job> add_exactly(const routines::call_site& site, scatter_job job, dtype type) {
  const i64 places = job.slots * ir::part_count(type), limbs = job.slots * ir::bytes_of(type) / 4;
  if (limbs > 4096 && job.terms >= 4 * job.slots) return add_densely(site, job, type);
  const program code{site,
                     fmt::format("using T = {}; constexpr int parts = {}; {}", name_of(ir::part_type(type)),
                                 ir::part_count(type), scatter_choices(site, job, limbs)),
                     {sources::scatter_common, sources::scatter_sum}};
  const kernel measure = code["measure"], open = code["open"], deposit = code["deposit"], close = code["close"];
  scratch_plan plan;
  const std::size_t keys = plan.add(job.hash_shift != 0 ? job.slots : 0, sizeof(u64)),
                    scales = plan.add(places, sizeof(u32)), tallies = plan.add(limbs, sizeof(u64));
  const i64 blocks = term_blocks(site, job);
  return {plan.bytes(), [=, stream = &site.device.default_stream()](scatter_job now, std::byte* scratch) {
            if (now.hash_shift != 0) now.keys = at<u64>(scratch, keys);
            now.scales = at<u32>(scratch, scales);
            now.tallies = at<u64>(scratch, tallies);
            clear(*stream, scratch, tallies);
            measure.run_blocks(blocks, now);
            open.run_threads(places, now);
            deposit.run_blocks(blocks, now);
            close.run_threads(places, now);
          }};
}

runner<sort_job> sort_short(const routines::call_site& site, sort_job job, std::string_view types, int tile) {
  const kernel sort_rows =
      program{site, fmt::format("{} constexpr int tile = {};", types, tile), {sources::sort_short}}["sort_rows"];
  const int width_bits = static_cast<int>(std::bit_width(static_cast<u64>(job.length - 1)));
  return {0, [=](sort_job now, std::byte*) {
            now.pass = width_bits;
            sort_rows.run_blocks(groups_of(tile >> width_bits, now.rows), now);
          }};
}

struct sort_tuning {
  int threads, held, resident;  ///< in a block; elements in a thread; blocks in a multiprocessor
};

/// `widest` is the size of an element or of its position. On an H200, other tiles from 3072 to 8192 elements took 1% to
/// 22% longer.
sort_tuning tune_sort(std::size_t widest, bool positions) {
  if (widest == 8) return {256, 16, positions ? 2 : 3};
  return positions ? sort_tuning{256, 20, 3} : sort_tuning{256, 28, 3};
}

}  // namespace

runner<scan_job> scan(const routines::call_site& site, scan_job job, combiner how, dtype type) {
  const int held = node_bytes(how, type) >= 16 ? 8 : 16;
  const bool by_warps = job.inner == 1 && job.length > 4 * held;
  const std::string rule = is_scaled(how, type)
                               ? fmt::format("using Rule = scaled_multiply_rule; using T = scaled<{}>;", name_of(type))
                               : rule_for(how, type);
  const program code{site,
                     fmt::format("{} using Element = {}; constexpr int held = {}; constexpr bool by_warps = {};", rule,
                                 name_of(type), held, by_warps),
                     {sources::scan}};
  const kernel total_tiles = code["total_tiles"], join_nodes = code["join_nodes"], scan_tiles = code["scan_tiles"];
  const i64 team = by_warps ? 32 : 1, tiles = groups_of(team * held, job.length), lines = job.outer * job.inner;
  return {tiles > 1 ? static_cast<std::size_t>(lines * tiles) * node_bytes(how, type) : 0,
          [=](scan_job now, std::byte*) {
            now.tiles = tiles;
            if (tiles > 1) total_tiles.run_threads(lines * tiles * team, now);
            for (now.spacing = 1; 2 * now.spacing < tiles; now.spacing *= held)
              join_nodes.run_threads(lines * groups_of(held, tiles / now.spacing), now);
            scan_tiles.run_threads(lines * tiles * team, now);
          }};
}

runner<select_job> pack_mask(const routines::call_site& site) { return select_with(site, "pack_tiles", 8, true); }

runner<select_job> select(const routines::call_site& site, std::size_t item_bytes) {
  return select_with(site, "select_tiles", item_bytes, site.operands.size() == 2);
}

runner<scatter_job> scatter(const routines::call_site& site, scatter_job job, combiner how, dtype type) {
  const bool adds = how == combiner::add;
  if (adds && (ir::is_complex(type) || (ir::is_float(type) && site.mode != math_mode::fast)))
    return add_exactly(site, job, type);
  const program code{site,
                     rule_for(how, type) + scatter_choices(site, job, adds && type == uint64 ? job.slots : 0),
                     {sources::scatter_common, sources::scatter}};
  const i64 blocks = term_blocks(site, job);
  if (how != combiner::assign || job.value_step == 0)
    return {0, [blocks, merge = code["merge"]](scatter_job now, std::byte*) { merge.run_blocks(blocks, now); }};

  const kernel find = code["find_last_terms"], assign = code["assign_last_terms"];
  const std::size_t bytes = static_cast<std::size_t>(job.slots) * sizeof(u64) * (job.hash_shift != 0 ? 2 : 1);
  return {bytes, [=, stream = &site.device.default_stream()](scatter_job now, std::byte* scratch) {
            now.tallies = at<u64>(scratch);
            if (now.hash_shift != 0) now.keys = now.tallies + now.slots;
            clear(*stream, scratch, bytes);
            find.run_blocks(blocks, now);
            assign.run_threads(now.slots, now);
          }};
}

runner<sort_job> sort(const routines::call_site& site, sort_job job, dtype type, bool positions) {
  constexpr int short_tile = 2048, digits = 256;
  const std::string types = fmt::format("using T = {}; using Bits = u{};", name_of(type), ir::bits_of(type));
  if (job.length <= short_tile) return sort_short(site, job, types, short_tile);

  const std::size_t place_bytes = !positions ? 1 : job.length > UINT32_MAX ? 8 : 4;
  const sort_tuning tuned = tune_sort(std::max(itemsize(type), place_bytes), positions);
  const program code{site,
                     fmt::format("{} using Place = u{}; constexpr int held = {}, resident = {}, positions = {:d};",
                                 types, 8 * place_bytes, tuned.held, tuned.resident, positions),
                     {sources::sort_long},
                     tuned.threads};
  const kernel count_digits = code["count_digits"], sort_pass = code["sort_pass"];
  const int passes = ir::bytes_of(type);
  const i64 size = job.rows * job.length, tiles = job.rows * groups_of(tuned.threads * tuned.held, job.length);
  const i64 count_blocks = job.rows * groups_of(job.rows, blocks_for(site, size, 16 * tuned.threads));
  scratch_plan plan;
  const std::size_t starts = plan.add(job.rows * passes * digits, sizeof(u64)),
                    progress = plan.add((tiles + 1) * digits, sizeof(u64)), spare = plan.add(size, itemsize(type)),
                    second_spare = plan.add(positions ? size : 0, itemsize(type)),
                    spare_places = plan.add(positions ? size : 0, place_bytes);
  return {plan.bytes(), [=, stream = &site.device.default_stream()](sort_job now, std::byte* scratch) {
            now.starts = at<u64>(scratch, starts);
            now.progress = at<u64>(scratch, progress);
            clear(*stream, scratch, spare);
            count_digits.run_blocks(count_blocks, now);
            // Passes take turns at two buffers, so that the last one writes the first of them.
            void* const elements[] = {positions ? scratch + second_spare : now.out, scratch + spare};
            void* const places[] = {now.places_out, scratch + spare_places};
            for (; now.pass < passes; ++now.pass, now.in = now.out, now.places_in = now.places_out) {
              const int left = passes - 1 - now.pass;
              now.out = positions && left == 0 ? nullptr : elements[left % 2];
              now.places_out = places[left % 2];
              sort_pass.run_blocks(tiles, now);
            }
          }};
}

runner<search_job> search(const routines::call_site& site, search_job job, search_for what, dtype type) {
  const std::string element = fmt::format("using T = {};", name_of(type));
  if (what == search_for::insertion_points) {
    const kernel find = program{site, element, {sources::search}}["find_points"];
    return {0, [find](search_job now, std::byte*) { find.run_threads(now.count, now); }};
  }
  const bool counts = what == search_for::counts;
  const int room = counts && job.table_size > 2049 ? most_counted_bins : 2048;
  const kernel work = program{site,
                              fmt::format("{} constexpr int most_bins = {};", element, room),
                              {sources::bins}}[counts ? "count_bins" : "find_bins"];
  const i64 blocks = blocks_for(site, job.count, 8 * usual_threads);
  return {0, [=, stream = &site.device.default_stream()](search_job now, std::byte*) {
            if (counts) clear(*stream, now.out, (now.table_size - 1) * sizeof(i64));
            work.run_blocks(blocks, now);
          }};
}

}  // namespace lockstep::order::gpu
