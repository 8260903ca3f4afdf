#include "routines/matmul/matmul.hpp"

#include "routines/opencl/program.hpp"

namespace lockstep::routines {
namespace {

libraries::product problem_at(const ir::routine_site& site) {
  const ir::layout &a = *site.operands[0].shape, &b = *site.operands[1].shape;
  return {.type = site.operands[0].type,
          .count = a.shape[0],
          .m = a.shape[1],
          .n = b.shape[2],
          .k = a.shape[2],
          .a = {a.strides[0], a.strides[1], a.strides[2]},
          .b = {b.strides[0], b.strides[1], b.strides[2]}};
}

}  // namespace

ir::prepared_routine library_matmul(const ir::routine_site& site) {
  return site.device.description().is_accelerator ? cuda::prepare(site.device, problem_at(site))
                                                  : cpu::prepare(site.device, problem_at(site));
}

ir::prepared_routine fixed_order_matmul(const ir::routine_site& site) {
  if (opencl::is_opencl(site.device)) return fixed_order_on_opencl(site.device, site.mode, problem_at(site));
  return site.device.description().is_accelerator ? fixed_order_on_gpu(site.device, problem_at(site))
                                                  : fixed_order_on_host(site.device, problem_at(site));
}

}  // namespace lockstep::routines
