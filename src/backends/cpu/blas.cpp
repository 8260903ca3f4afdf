// Matrix products through OpenBLAS.
#include "backends/cpu/openblas.hpp"
#include "backends/math_libraries.hpp"
#include "runtime/backend.hpp"

#include <algorithm>

namespace lockstep::cpu {
namespace {

using libraries::blas_matrix;

/// BLAS stores by columns, so it sees the transpose of each of our matrices and computes B'A'.
class blas_product {
public:
  blas_product(const openblas& library, const libraries::product& problem)
      : problem_(problem),
        a_(*blas_matrix::of(problem.m, problem.k, problem.a)),
        b_(*blas_matrix::of(problem.k, problem.n, problem.b)),
        multiply_(library.function(libraries::letter_of(problem.type) +
                                   std::string{problem.m == 1 || problem.n == 1 ? "gemv" : "gemm"})) {
    library.require_fits(std::max({problem.m, problem.n, problem.k, a_.leading, b_.leading}));
  }

  void run(std::int64_t index, const std::byte* a, const std::byte* b, std::byte* c) const {
    const auto& [type, count, m, n, k, a_strides, b_strides] = problem_;
    a += index * a_strides.stack * ir::bytes_of(type);
    b += index * b_strides.stack * ir::bytes_of(type);
    c += index * m * n * ir::bytes_of(type);
    if (n == 1) return times_vector(a, a_, m, b, b_strides.row, c);
    if (m == 1) return times_vector(b, {!b_.transposed, b_.leading}, n, a, a_strides.column, c);
    multiply_(b_.transposed ? 'T' : 'N', a_.transposed ? 'T' : 'N', n, m, k, libraries::one_of(type), b, b_.leading, a,
              a_.leading, libraries::zero, c, n);
  }

private:
  void times_vector(const std::byte* matrix, blas_matrix form, std::int64_t rows, const std::byte* vector,
                    std::int64_t step, std::byte* result) const {
    const std::int64_t k = problem_.k;
    // Some versions scale the old content by zero, which would keep a NaN.
    std::fill_n(result, rows * ir::bytes_of(problem_.type), std::byte{});
    multiply_(form.transposed ? 'N' : 'T', form.transposed ? rows : k, form.transposed ? k : rows,
              libraries::one_of(problem_.type), matrix, form.leading, vector, std::max<std::int64_t>(step, 1),
              libraries::zero, result, 1);
  }

  libraries::product problem_;
  blas_matrix a_, b_;
  fortran_function multiply_;
};

}  // namespace

ir::prepared_routine prepare_product(runtime::device& on, const libraries::product& problem) {
  const openblas& library = openblas::get();
  const blas_product product{library, problem};
  // OpenBLAS has threads of its own for a large product. Ours share out a stack of small ones.
  const double work = static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.k);
  const bool small = work <= (problem.m == 1 || problem.n == 1 ? 8192 : 262144);
  const std::int64_t count = problem.count, share = small ? static_cast<std::int64_t>(1e6 / (work + 1000)) : count;
  return {.run = [=, &on, &library](const ir::routine_arguments& at) {
    const int threads = small ? 1 : on.target().workers;
    const std::byte *const a = at.operands[0], *const b = at.operands[1];
    on.default_stream().run_tasks((count + share - 1) / share, [=, &library, c = at.results[0]](std::int64_t task) {
      const openblas::thread_limit limit{library, threads};
      for (std::int64_t i = task * share; i < std::min(count, (task + 1) * share); ++i) product.run(i, a, b, c);
    });
  }};
}

}  // namespace lockstep::cpu
