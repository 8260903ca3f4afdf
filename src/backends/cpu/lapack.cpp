// Factorisations through the LAPACK that is part of OpenBLAS.
#include "backends/cpu/openblas.hpp"
#include "backends/cpu/small_lu.hpp"
#include "runtime/backend.hpp"

#include <algorithm>

namespace lockstep::cpu {
namespace {

using libraries::factorisation;
using std::int64_t;

class lapack_call {
public:
  lapack_call(const openblas& library, const libraries::factorisation_problem& problem)
      : problem_(problem),
        integer_bytes_(library.integer_bytes()),
        function_(library.function(libraries::letter_of(problem.type) + problem.lapack_name())) {
    const auto& [what, type, count, m, n, vectors, operand_bytes, result_bytes] = problem;
    // Bounds for all of the functions, from LAPACK's documentation.
    const int64_t order = what == factorisation::lu_solve ? m : std::min(m, n);
    const bool iterates_vectors = vectors > 0 && (what == factorisation::svd || what == factorisation::hermitian_eigen);
    integers_ = 8 * order + 3;
    reals_ = 7 * order + 1 + (iterates_vectors && ir::is_complex(type) ? std::max(5 * n, 2 * m + 2 * n) * n : 0);
    library.require_fits(std::max({m, n, reals_, iterates_vectors ? 4 * n * n : 0}));
    if (what == factorisation::qr || what == factorisation::form_q || libraries::is_iterative(what)) {
      std::array<double, 32> answer{};
      run({}, reinterpret_cast<std::byte*>(answer.data()), true);
      const double wanted = ir::part_type(type) == float64 ? answer[0] : ir::from_word<float>(ir::to_word(answer[0]));
      work_ = static_cast<int64_t>(wanted * (1 + 2e-7)) + 1;  // a float may have been rounded down
      library.require_fits(work_);
    }
  }

  [[nodiscard]] int64_t scratch_bytes() const { return (8 * (2 * work_ + reals_ + integers_) + 255) / 256 * 256; }

  /// A `query` only leaves the length of the work array at the start of the scratch.
  void run(const libraries::matrix_places& at, std::byte* work, bool query = false) const {
    const auto& [what, type, count, m, n, vectors, operand_bytes, result_bytes] = problem_;
    std::byte *const a = at.results[0], *const reals = work + (query ? 64 : 16 * work_);
    std::byte* const integers = reals + (query ? 64 : 8 * reals_);
    const int64_t length = query ? -1 : work_;
    const char job = vectors == 0 ? 'N' : 'V';
    int64_t info = 0;
    // The complex functions take a real work array, which the real ones lack.
    const auto with_reals = [&](auto call, auto... extra) { ir::is_complex(type) ? call(reals, extra...) : call(); };
    switch (what) {
      case factorisation::lu:
        function_(m, n, a, m, integers, &info);
        copy_integers(at.results[1], 4, integers, integer_bytes_, n);
        break;
      case factorisation::lu_solve:
        copy_integers(integers, integer_bytes_, at.operands[2], 4, m);
        return function_('N', m, n, at.operands[1], m, integers, a, m, &info);
      case factorisation::cholesky: function_('L', n, a, n, &info); break;
      case factorisation::qr: return function_(m, n, a, m, at.results[1], work, length, &info);
      case factorisation::form_q: return function_(m, n, vectors, a, m, at.operands[1], work, length, &info);
      case factorisation::hermitian_eigen:
        with_reals(
            [&](auto... extra) {
              function_(job, 'L', n, a, n, at.results[1], work, length, extra..., integers, integers_, &info);
            },
            reals_);
        break;
      case factorisation::svd:
        with_reals([&](auto... extra) {
          function_(vectors == 0   ? 'N'
                    : vectors == n ? 'S'
                                   : 'A',
                    m, n, a, m, at.results[1], at.results[3], m, at.results[4], n, work, length, extra..., integers,
                    &info);
        });
        break;
      case factorisation::eigen:
        if (ir::is_complex(type)) {
          function_('N', job, n, a, n, at.results[1], a, 1, at.results[3], n, work, length, reals, &info);
          break;
        }
        function_('N', job, n, a, n, reals, reals + n * ir::bytes_of(type), a, 1, at.results[3], n, work, length,
                  &info);
        for (int64_t part = 0; part < 2 * n && !query; ++part)
          std::memcpy(at.results[1] + part * ir::bytes_of(type), reals + (part % 2 * n + part / 2) * ir::bytes_of(type),
                      itemsize(type));
    }
    if (!query) std::memcpy(at.results[what == factorisation::cholesky ? 1 : 2], &info, 4);
  }

private:
  /// They are positive and little-endian.
  static void copy_integers(std::byte* to, std::size_t to_bytes, const std::byte* from, std::size_t from_bytes,
                            int64_t count) {
    for (int64_t i = 0; i < count; ++i, to += to_bytes, from += from_bytes) {
      std::memset(to, 0, to_bytes);
      std::memcpy(to, from, 4);
    }
  }

  libraries::factorisation_problem problem_;
  std::size_t integer_bytes_;
  fortran_function function_;
  int64_t work_ = 0, reals_ = 0, integers_ = 0;  // lengths of the work arrays
};

}  // namespace

ir::prepared_routine prepare_factorisation(runtime::device& on, const libraries::factorisation_problem& problem) {
  const openblas& library = openblas::get();
  const lapack_call call{library, problem};
  // OpenBLAS's threads share a large matrix, and ours a stack of small ones, unless they would only wait for its lock.
  const matrix_function own = small_lu_for(problem);
  const bool small = problem.m * problem.n <= 4096, shared = own != nullptr || (small && problem.m * problem.n > 256);
  const int64_t tasks = shared ? std::min<int64_t>((problem.count + 15) / 16, on.target().workers) : 1;
  return {static_cast<std::size_t>(tasks * call.scratch_bytes()), [=, &on, &library](const ir::routine_arguments& at) {
            const int threads = small ? 1 : on.target().workers;
            on.default_stream().run_tasks(
                tasks, [=, &library, first = libraries::matrix_places{at}, scratch = at.scratch](int64_t task) {
                  const openblas::thread_limit limit{library, threads};
                  for (int64_t i = problem.count * task / tasks; i < problem.count * (task + 1) / tasks; ++i) {
                    if (own != nullptr) {
                      own(problem, first.of_matrix(i, problem));
                    } else {
                      call.run(first.of_matrix(i, problem), scratch + task * call.scratch_bytes());
                    }
                  }
                });
          }};
}

}  // namespace lockstep::cpu
