// The product of two stacks of matrices: operands of shapes (count, m, k) and (count, k, n), and a dense result.
#pragma once

#include "backends/math_libraries.hpp"

namespace lockstep::routines {

/// For real and complex types, on operands that have a `blas_matrix` form.
[[nodiscard]] ir::prepared_routine library_matmul(const ir::routine_site& site);

/// Each element starts at +0 and takes one `fma` for each k, in rising order. For float32, float64, uint32 and uint64,
/// with any strides.
[[nodiscard]] ir::prepared_routine fixed_order_matmul(const ir::routine_site& site);
[[nodiscard]] ir::prepared_routine fixed_order_on_host(runtime::device& on, const libraries::product& problem);
[[nodiscard]] ir::prepared_routine fixed_order_on_gpu(runtime::device& on, const libraries::product& problem);
[[nodiscard]] ir::prepared_routine fixed_order_on_opencl(runtime::device& on, math_mode mode,
                                                         const libraries::product& problem);

}  // namespace lockstep::routines
