// Matrix products through cuBLAS. Its default math mode, which we keep, does not use TF32.
#include "backends/cuda/math_library.hpp"
#include "backends/math_libraries.hpp"
#include "runtime/counters.hpp"

#include <cctype>

namespace lockstep::cuda {

ir::prepared_routine prepare_product(runtime::device& on, const libraries::product& problem) {
  math_library& blas = math_library::get(math_library::name::blas, on);
  context& gpu = context_of(on);
  const context::scope preparing{gpu};
  const auto letter = static_cast<char>(std::toupper(libraries::letter_of(problem.type)));
  const math_function gemm = blas[letter + std::string{problem.count == 1 ? "gemm_v2_64" : "gemmStridedBatched_64"}];
  const auto a = *libraries::blas_matrix::of(problem.m, problem.k, problem.a);
  const auto b = *libraries::blas_matrix::of(problem.k, problem.n, problem.b);

  // cuBLAS stores by columns, so it sees the transpose of each of our matrices and computes B'A'.
  return {.run = [=, &gpu, handle = blas.handle(on)](const ir::routine_arguments& at) {
    const context::scope scope{gpu};
    const auto& [type, count, m, n, k, a_strides, b_strides] = problem;
    if (count == 1) {
      gemm(handle, int{b.transposed}, int{a.transposed}, n, m, k, libraries::one_of(type), at.operands[1], b.leading,
           at.operands[0], a.leading, libraries::zero, at.results[0], n);
    } else {
      gemm(handle, int{b.transposed}, int{a.transposed}, n, m, k, libraries::one_of(type), at.operands[1], b.leading,
           b_strides.stack, at.operands[0], a.leading, a_strides.stack, libraries::zero, at.results[0], n, m * n,
           count);
    }
    runtime::count(runtime::counter::launches);
  }};
}

}  // namespace lockstep::cuda
