// Scans, selections, scatters, sorts and searches. They use no shuffle, and no group waits for another.
#include <lockstep/error.hpp>

#include "routines/opencl/program.hpp"
#include "routines/order/backends.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace lockstep::order::opencl {
namespace {

using namespace lockstep::opencl;

std::string elements_for(const routines::call_site& site, combiner how, dtype type) {
  return fmt::format("{}#define RULE {}_rule\n", definitions_for(site.device, type, site.mode), name_of(how));
}

/// For elements that are only moved.
std::string moved_elements(std::size_t bytes) {
  return bytes == 16 ? "typedef struct { u64 halves[2]; } T;\n" : fmt::format("typedef u{} T;\n", 8 * bytes);
}

/// See scatter.cl.
std::string method_for(const routines::call_site& site, const scatter_job& job, combiner how, dtype type) {
  constexpr std::string_view methods[] = {"LAST_TERM", "SAME_VALUE",    "ADDITION",       "WIDE_ADDITION",
                                          "RUNS",      "WIDE_EXCHANGE", "NARROW_EXCHANGE"};
  std::string_view chosen = ir::bytes_of(type) == 8 ? "WIDE_EXCHANGE" : "NARROW_EXCHANGE";
  if (needs_runs(how, type, site.device.target().lacks)) chosen = "RUNS";
  if (how == combiner::add && ir::bytes_of(type) >= 4) chosen = ir::bytes_of(type) == 8 ? "WIDE_ADDITION" : "ADDITION";
  if (how == combiner::assign) chosen = job.value_step == 0 ? "SAME_VALUE" : "LAST_TERM";
  std::string text;
  for (const std::string_view& each : methods) text += fmt::format("#define {} {}\n", each, &each - methods + 1);
  return fmt::format("{}#define METHOD {}\n", text, chosen);
}

/// One kernel of a scatter, with a thread for each term or for each of the `places` in a slot.
struct scatter_stage {
  const char* name;
  int places = 0;
};

}  // namespace

runner<scan_job> scan(const routines::call_site& site, scan_job job, combiner how, dtype type) {
  constexpr int levels = 3, held = 1 << levels;
  const std::string choices =
      fmt::format("{}#define HELD {}\n#define LEVELS {}\n#define SCALED_BITS {}", elements_for(site, how, type), held,
                  levels, is_scaled(how, type) ? ir::bits_of(ir::part_type(type)) : 0);
  const auto kernel_named = [&](const char* name) {
    return routine_kernel{site.device, choices, {sources::elements, sources::partial, sources::scan}, name};
  };
  const routine_kernel scan_tiles = kernel_named("scan_tiles"), join_nodes = kernel_named("join_nodes");
  const i64 tiles = groups_of(held, job.length), lines = job.outer * job.inner;
  return {
      tiles > 1 ? static_cast<std::size_t>(lines * tiles) * node_bytes(how, type) : 0, [=](scan_job now, std::byte*) {
        const auto run = [&](const routine_kernel& kernel, i64 threads, i64 spacing) {
          kernel.run(lines * threads, {now.in, now.out, now.nodes}, {now.outer, now.length, now.inner, tiles, spacing});
        };
        if (tiles > 1) run(scan_tiles, tiles, 0);
        for (i64 spacing = 1; 2 * spacing < tiles; spacing *= held)
          run(join_nodes, groups_of(held, tiles / spacing), spacing);
        run(scan_tiles, tiles, 1);
      }};
}

runner<select_job> pack_mask(const routines::call_site& site) {
  const routine_kernel pack{site.device, "#define PACKS", {sources::select}, "pack_words"},
      count{site.device, "#define PACKS", {sources::select}, "count_tiles"};
  return {0, [=](select_job job, std::byte*) {
            const i64 tiles = groups_of(select_job::tile, job.length);
            pack.run(32 * tiles, {job.mask, nullptr, job.words, job.counts}, {job.length});
            count.run(tiles, {job.mask, nullptr, job.words, job.counts}, {job.length});
          }};
}

runner<select_job> select(const routines::call_site& site, std::size_t item_bytes) {
  const routine_kernel work{site.device,
                            moved_elements(item_bytes) + (site.operands.size() == 2 ? "#define POSITIONS" : ""),
                            {sources::select},
                            "select_elements"};
  return {0, [=](select_job job, std::byte*) {
            work.run(job.length, {job.values, job.out, job.words, job.counts}, {job.length});
          }};
}

runner<scatter_job> scatter(const routines::call_site& site, scatter_job job, combiner how, dtype type) {
  if (job.terms >= UINT32_MAX || (job.hash_shift != 0 && site.operands[0].shape->size >= UINT32_MAX))
    throw device_error(
        fmt::format("a scatter on {} takes fewer than 2^32 indices into fewer than 2^32 elements; work in "
                    "smaller pieces, or use another device",
                    site.device.id()));
  const bool assigns = how == combiner::assign, sums = how == combiner::add && ir::is_inexact(type);
  const int parts = sums ? ir::part_count(type) : 1;
  std::vector<scatter_stage> stages{{"merge"}};
  if (assigns && job.value_step != 0) stages = {{"find_last_terms"}, {"assign_last_terms", 1}};
  if (sums) stages = {{"measure"}, {"open_sums", parts}, {"deposit"}, {"close_sums", parts}};

  const std::string choices = fmt::format("typedef i{} Offset;\n{}{}", ir::bits_of(site.operands[1].type),
                                          assigns ? moved_elements(itemsize(type)) : elements_for(site, how, type),
                                          method_for(site, job, how, type));
  std::vector<std::pair<routine_kernel, i64>> kernels;
  for (const scatter_stage& each : stages)
    kernels.emplace_back(routine_kernel{site.device,
                                        choices,
                                        {assigns ? "" : sources::elements, sources::scatter_common,
                                         sums ? sources::scatter_sum : sources::scatter},
                                        each.name},
                         each.places > 0 ? job.slots * each.places : job.terms);

  const i64 slots = stages.size() > 1 ? job.slots : 0;
  scratch_plan plan;
  const std::size_t keys = plan.add(job.hash_shift != 0 ? slots : 0, sizeof(u32)),
                    scales = plan.add(slots * parts, sizeof(u32)),
                    tallies = plan.add(sums ? slots * ir::bytes_of(type) / 4 : 0, sizeof(u64));
  return {plan.bytes(), [=, stream = &site.device.default_stream()](scatter_job now, std::byte* scratch) {
            clear(*stream, scratch, tallies);
            for (const auto& [kernel, threads] : kernels)
              kernel.run(threads,
                         {now.cells, now.offsets, now.values, now.enabled, scratch + keys, scratch + scales,
                          scratch + tallies},
                         {now.terms, now.slots, now.value_step, now.limb_width, now.hash_shift});
          }};
}

runner<sort_job> sort(const routines::call_site& site, sort_job job, dtype type, bool positions) {
  constexpr int held = 8;
  std::string choices = fmt::format("typedef u{} Bits;\n#define HELD {}\n", ir::bits_of(type), held);
  if (ir::is_float(type))
    choices += fmt::format("#define INFINITE {:#x}", type == float32 ? format<f32>::infinity : format<f64>::infinity);
  const routine_kernel sort_pieces{site.device, choices, {sources::sort}, "sort_pieces"},
      merge_runs{site.device, choices, {sources::sort}, "merge_runs"};
  const i64 size = job.rows * job.length, pieces = groups_of(held, job.length);
  const int merges = static_cast<int>(std::bit_width(static_cast<u64>(pieces - 1)));
  scratch_plan plan;
  const std::size_t spare = plan.add(size, itemsize(type)),
                    second_spare = plan.add(positions ? size : 0, itemsize(type)),
                    spare_places = plan.add(positions ? size : 0, sizeof(i64));
  return {plan.bytes(), [=](sort_job now, std::byte* scratch) {
            // Passes take turns at two buffers, so that the last one writes the first of them.
            void* const elements[] = {positions ? scratch + second_spare : now.out, scratch + spare};
            void* const places[] = {now.places_out, positions ? scratch + spare_places : nullptr};
            for (int pass = 0; pass <= merges; ++pass) {
              const int turn = (merges - pass) % 2;
              (pass == 0 ? sort_pieces : merge_runs)
                  .run(now.rows * pieces,
                       {pass == 0 ? now.in : elements[1 - turn], elements[turn], places[1 - turn], places[turn]},
                       {now.rows, now.length, static_cast<i64>(now.flip), i64{held / 2} << pass});
            }
          }};
}

runner<search_job> search(const routines::call_site& site, search_job job, search_for what, dtype type) {
  const routine_kernel work{
      site.device,
      fmt::format("{}#define WANTED {}\n#define MOST_BINS {}", elements_for(site, combiner::assign, type),
                  static_cast<int>(what), most_counted_bins),
      {sources::elements, sources::search},
      "search"};
  const bool counts = what == search_for::counts;
  return {0, [=, stream = &site.device.default_stream()](search_job now, std::byte*) {
            if (counts) clear(*stream, now.out, (now.table_size - 1) * sizeof(i64));
            work.run(counts ? groups_of(64, job.count) : job.count, {now.table, now.values, now.out},
                     {now.table_size, now.count, now.right});
          }};
}

}  // namespace lockstep::order::opencl
