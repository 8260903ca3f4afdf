#include "routines/correlate/correlate.hpp"
#include "routines/gpu/source.hpp"

#include <algorithm>

namespace lockstep::routines {
namespace {

/// A thread keeps a partial sum in registers for each level of its stack and each of its results.
struct correlate_tuning {
  int levels, bytes_of_results;
};
constexpr correlate_tuning tunings[] = {{5, 32}, {12, 16}, {most_stack_levels, 8}};

}  // namespace

ir::prepared_routine correlate_on_gpu(const call_site& site, const kind::correlate& asked) {
  const dtype type = site.operands[0].type;
  const i64 chunks = groups_of(chunk_terms, site.operands[1].shape->size);
  const correlate_tuning tuned =
      *std::ranges::find_if(tunings, [&](correlate_tuning each) { return chunks >> each.levels == 0; });
  const i64 items = tuned.bytes_of_results / ir::bytes_of(type);
  gpu::source source = gpu::source::computing(site, type);
  source.define("ITEMS", items);
  source.define("LEVELS", tuned.levels);
  const gpu::kernel work = source.compile(
      "routines/correlate/kernels.h", {offsetof(correlate_job, length), sizeof(correlate_job)}, site.mode)["correlate"];
  return prepared_correlation(site, asked, [=](const correlate_job& job) {
    work.run_blocks(groups_of(items * gpu::block_threads, job.count), job);
  });
}

}  // namespace lockstep::routines
