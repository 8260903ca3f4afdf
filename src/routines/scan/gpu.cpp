#include "routines/gpu/source.hpp"
#include "routines/scan/scan.hpp"

namespace lockstep::routines {

ir::prepared_routine scan_extents_on_gpu(const call_site& site, scan_job extents, combiner how, dtype type) {
  const bool scaled = is_scaled(how, type), shuffles = gpu::has_shuffles(site.device);
  const std::size_t node_bytes = scaled ? std::max(itemsize(type), sizeof(i64)) + sizeof(i64) : itemsize(type);
  const int items = shuffles && node_bytes < 16 ? 16 : 8;
  const bool by_warps = shuffles && extents.inner == 1 && extents.length > 4 * items;

  gpu::source source = gpu::source::computing(site, type);
  source.define_combiner(how);
  if (scaled) source.define_scaled_product();
  source.define("IS_SCALED", scaled);
  source.define("ITEMS", items);
  source.define("BY_WARPS", by_warps);
  const auto code = source.compile("routines/scan/kernels.h", {offsetof(scan_job, outer), sizeof(scan_job)}, site.mode);
  const gpu::kernel total_tiles = code["total_tiles"], join_nodes = code["join_nodes"], scan_tiles = code["scan_tiles"];

  const i64 tile_threads = by_warps ? 32 : 1, tiles = groups_of(tile_threads * items, extents.length);
  const i64 lines = extents.outer * extents.inner;
  extents.tiles = tiles;
  return {tiles > 1 ? static_cast<std::size_t>(lines * tiles) * node_bytes : 0,
          [=](const ir::routine_arguments& given) {
            scan_job job = with_addresses(extents, given);
            if (tiles > 1) total_tiles.run_threads(lines * tiles * tile_threads, job);
            for (job.spacing = 1; 2 * job.spacing < tiles; job.spacing *= items)
              join_nodes.run_threads(lines * groups_of(items, tiles / job.spacing), job);
            scan_tiles.run_threads(lines * tiles * tile_threads, job);
          }};
}

ir::prepared_routine scan_on_gpu(const call_site& site, const kind::scan& asked) {
  return scan_extents_on_gpu(site, job_at(site, asked), asked.how, combined_type(asked.how, site.operands[0].type));
}

}  // namespace lockstep::routines
