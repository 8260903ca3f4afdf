#include "routines/gpu/source.hpp"
#include "routines/search/search.hpp"

namespace lockstep::routines {
namespace {

/// `counted_bins` is 0 unless the kernel counts.
gpu::kernel compile(const call_site& site, const char* name, i64 counted_bins = 0) {
  const dtype type = searched_type(site);
  const i64 shared_bytes = (counted_bins + 1) * (ir::bytes_of(type) + ir::bytes_of(uint32));
  const bool shares_edges = counted_bins > 0 && gpu::fits_shared_memory(site.device, shared_bytes);
  gpu::source source = gpu::source::computing(site, type);
  source.define("FINDS_POINTS", std::string_view{name} == "find_points");
  source.define("COUNTED_BINS", counted_bins);
  source.define("EDGES_ARE_SHARED", shares_edges);
  source.define_as("IN_TABLE", shares_edges ? "IN_SHARED" : "IN_GLOBAL");
  return source.compile("routines/search/kernels.h", {offsetof(search_job, table_size), sizeof(search_job)},
                        site.mode)[name];
}

ir::prepared_routine looping(const call_site& site, gpu::kernel work, bool counts) {
  const i64 blocks = gpu::blocks_for(site.device, site.operands[1].shape->size, 8 * gpu::block_threads);
  return prepared_search(site, false, counts, [=](const search_job& job) { work.run_blocks(blocks, job); });
}

}  // namespace

ir::prepared_routine search_on_gpu(const call_site& site, const kind::search& asked) {
  const gpu::kernel find = compile(site, "find_points");
  return prepared_search(site, asked.right, false, [find](const search_job& job) { find.run_threads(job.count, job); });
}

ir::prepared_routine find_bins_on_gpu(const call_site& site, const kind::find_bins& /*asked*/) {
  return looping(site, compile(site, "find_bins"), false);
}

ir::prepared_routine count_bins_on_gpu(const call_site& site, const kind::count_bins& /*asked*/) {
  constexpr i64 few_bins = 2048;  // less shared memory lets more blocks run at once
  const i64 bins = site.operands[0].shape->size - 1;
  return looping(site, compile(site, "count_bins", bins <= few_bins ? few_bins : kind::count_bins::most_bins), true);
}

}  // namespace lockstep::routines
