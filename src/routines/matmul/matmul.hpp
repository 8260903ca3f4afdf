// The fixed-order product of two stacks of matrices.
#pragma once

#include "backends/math_libraries.hpp"
#include "routines/call_site.hpp"

namespace lockstep::routines {

[[nodiscard]] inline libraries::product product_at(const call_site& site) {
  const ir::layout &a = *site.operands[0].shape, &b = *site.operands[1].shape;
  return {.type = site.operands[0].type,
          .count = a.shape[0],
          .m = a.shape[1],
          .n = b.shape[2],
          .k = a.shape[2],
          .a = {a.strides[0], a.strides[1], a.strides[2]},
          .b = {b.strides[0], b.strides[1], b.strides[2]}};
}

[[nodiscard]] ir::prepared_routine matmul_on_host(const call_site& site, const kind::matmul& asked);
[[nodiscard]] ir::prepared_routine matmul_on_gpu(const call_site& site, const kind::matmul& asked);

}  // namespace lockstep::routines
