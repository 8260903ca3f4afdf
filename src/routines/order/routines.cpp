#include "routines/order/routines.hpp"

#include "routines/opencl/program.hpp"
#include "routines/order/backends.hpp"

#include <bit>

namespace lockstep::order {
namespace {

using ir::prepared_routine;
using ir::routine_arguments;
using routines::call_site;

template <class Function>
Function* choose(const call_site& site, Function* on_host, Function* on_gpu, Function* on_opencl) {
  if (site.device.target().model != runtime::execution_model::simt) return on_host;
  return lockstep::opencl::is_opencl(site.device) ? on_opencl : on_gpu;
}

/// `place` gives a copy of the job the addresses of one run.
template <class Job, class Place>
prepared_routine bind(runner<Job> made, Job job, Place place) {
  return {made.scratch_bytes, [run = std::move(made.run), job, place](const routine_arguments& given) {
            Job now = job;
            place(now, given);
            run(now, given.scratch);
          }};
}

dtype without_sign(dtype type) { return ir::is_inexact(type) ? type : ir::unsigned_type(ir::bytes_of(type)); }

dtype type_for(combiner how, dtype type) {
  return ir::is_signed(type) && (how == combiner::minimum || how == combiner::maximum) ? type : without_sign(type);
}

prepared_routine search_as(const call_site& site, search_for what, bool right = false) {
  const search_job job{
      .table_size = site.operands[0].shape->size, .count = site.operands[1].shape->size, .right = right};
  const dtype type = site.operands[0].type == bool_ ? uint8 : site.operands[0].type;
  return bind(choose(site, host::search, gpu::search, opencl::search)(site, job, what, type), job,
              [](search_job& now, const routine_arguments& given) {
                now.table = given.operands[0];
                now.values = given.operands[1];
                now.out = given.results[0];
              });
}

}  // namespace

prepared_routine scan(const call_site& site, [[maybe_unused]] const kind::scan& asked) {
  const auto how = asked.how;
  const auto axis = asked.axis;
  const ir::layout& all = *site.operands[0].shape;
  scan_job job{.outer = 1, .length = all.shape[axis]};
  for (int k = 0; k < axis; ++k) job.outer *= all.shape[k];
  job.inner = all.size / job.outer / job.length;
  return bind(choose(site, host::scan, gpu::scan, opencl::scan)(site, job, how, type_for(how, site.operands[0].type)),
              job, [](scan_job& now, const routine_arguments& given) {
                now.in = given.operands[0];
                now.out = given.results[0];
                now.nodes = given.scratch;
              });
}

prepared_routine pack_mask(const call_site& site, [[maybe_unused]] const kind::pack_mask& asked) {
  return bind(choose(site, host::pack_mask, gpu::pack_mask, opencl::pack_mask)(site),
              {.length = site.operands[0].shape->size}, [](select_job& now, const routine_arguments& given) {
                now.mask = at<u8>(given.operands[0]);
                now.words = at<u32>(given.results[0]);
                now.counts = at<i64>(given.results[1]);
              });
}

prepared_routine select(const call_site& site, [[maybe_unused]] const kind::select& asked) {
  return bind(choose(site, host::select, gpu::select, opencl::select)(site, itemsize(site.results[0].type)),
              {.length = asked.mask_length}, [](select_job& now, const routine_arguments& given) {
                now.words = at<u32>(given.operands[0]);
                now.counts = at<i64>(given.operands[1]);
                now.values = given.operands.size() > 2 ? given.operands[2] : nullptr;
                now.out = given.results[0];
              });
}

prepared_routine scatter(const call_site& site, [[maybe_unused]] const kind::scatter& asked) {
  const auto how = asked.how;
  const i64 cells = site.operands[0].shape->size, terms = site.operands[1].shape->size;
  const int term_bits = static_cast<int>(std::bit_width(static_cast<u64>(terms)));
  const bool hashed = cells / 8 > terms;
  const scatter_job job{.terms = terms,
                        .slots = hashed ? i64{2} << term_bits : cells,
                        .value_step = site.operands[2].shape->size == 1 ? 0 : 1,
                        .limb_width = 62 - term_bits,
                        .hash_shift = hashed ? 63 - term_bits : 0};
  return bind(
      choose(site, host::scatter, gpu::scatter, opencl::scatter)(site, job, how, type_for(how, site.operands[0].type)),
      job, [](scatter_job& now, const routine_arguments& given) {
        now.cells = given.results[0];
        now.offsets = given.operands[1];
        now.values = given.operands[2];
        now.enabled = given.operands.size() > 3 ? at<u8>(given.operands[3]) : nullptr;
      });
}

prepared_routine sort(const call_site& site, [[maybe_unused]] const kind::sort& asked) {
  const auto [type, all] = site.operands[0];
  const bool positions = asked.positions, descending = asked.descending;
  const i64 length = all->shape[all->rank() - 1];
  const u64 sign = ir::is_signed(type) ? u64{1} << (ir::bits_of(type) - 1) : 0;
  const sort_job job{.rows = all->size / length, .length = length, .flip = descending ? ~sign : sign};
  return bind(choose(site, host::sort, gpu::sort, opencl::sort)(site, job, without_sign(type), positions), job,
              [positions](sort_job& now, const routine_arguments& given) {
                now.in = given.operands[0];
                (positions ? now.places_out : now.out) = given.results[0];
              });
}

prepared_routine search(const call_site& site, [[maybe_unused]] const kind::search& asked) {
  return search_as(site, search_for::insertion_points, asked.right);
}
prepared_routine find_bins(const call_site& site, [[maybe_unused]] const kind::find_bins& asked) {
  return search_as(site, search_for::bins);
}
prepared_routine count_bins(const call_site& site, [[maybe_unused]] const kind::count_bins& asked) {
  return search_as(site, search_for::counts);
}

}  // namespace lockstep::order
