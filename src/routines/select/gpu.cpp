#include "routines/gpu/source.hpp"
#include "routines/select/select.hpp"

namespace lockstep::routines {
namespace {

gpu::compiled_source compile(const call_site& site, dtype type, bool positions) {
  gpu::source source = gpu::source::moving(site, type == complex64 ? uint64 : type);  // one load for each
  source.define("POSITIONS", positions);
  return source.compile("routines/select/kernels.h", {offsetof(select_job, length), sizeof(select_job)}, site.mode);
}

i64 word_count(i64 length) { return 32 * groups_of(mask_tile, length); }

}  // namespace

ir::prepared_routine pack_mask_on_gpu(const call_site& site, const kind::pack_mask& /*asked*/) {
  const gpu::kernel pack = compile(site, int64, true)["pack_tiles"];
  return {.run = [pack, length = site.operands[0].shape->size](const ir::routine_arguments& given) {
    pack.run_threads(word_count(length), packing_job(given, length));
  }};
}

ir::prepared_routine select_on_gpu(const call_site& site, const kind::select& asked) {
  const gpu::kernel select = compile(site, site.results[0].type, selects_positions(site))["select_tiles"];
  return {.run = [select, length = asked.mask_length,
                  room = site.results[0].shape->size](const ir::routine_arguments& given) {
    select.run_threads(word_count(length), selecting_job(given, length, room));
  }};
}

}  // namespace lockstep::routines
