#include "routines/contains/contains.hpp"
#include "routines/gpu/source.hpp"

namespace lockstep::routines {

ir::prepared_routine contains_on_gpu(const call_site& site, const kind::contains& /*asked*/) {
  const dtype type = site.operands[0].type;
  const gpu::source source =
      ir::is_inexact(type) ? gpu::source::computing(site, type) : gpu::source::moving(site, type);
  const gpu::compiled_source code = source.compile("routines/contains/kernels.h",
                                                   {offsetof(contains_job, set_size), sizeof(contains_job)}, site.mode);
  return prepared_contains(
      site, [insert = code["insert_members"], look_up = code["look_up_values"]](const contains_job& job) {
        insert.run_threads(job.set_size, job);
        look_up.run_threads(job.count, job);
      });
}

}  // namespace lockstep::routines
