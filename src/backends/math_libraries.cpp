#include "backends/math_libraries.hpp"

#include <algorithm>

namespace lockstep::libraries {

std::string factorisation_problem::lapack_name() const {
  switch (what) {
    case factorisation::lu: return "getrf";
    case factorisation::lu_solve: return "getrs";
    case factorisation::cholesky: return "potrf";
    case factorisation::qr: return "geqrf";
    case factorisation::form_q: return ir::is_complex(type) ? "ungqr" : "orgqr";
    case factorisation::hermitian_eigen: return ir::is_complex(type) ? "heevd" : "syevd";
    case factorisation::svd: return "gesdd";
    case factorisation::eigen: return "geev";
  }
  return {};
}

matrix_places::matrix_places(const ir::routine_arguments& at) {
  std::ranges::copy(at.operands, operands.begin());
  std::ranges::copy(at.results, results.begin());
}

matrix_places matrix_places::of_matrix(std::int64_t index, const factorisation_problem& problem) const {
  matrix_places own = *this;
  for (std::size_t k = 0; k < operands.size(); ++k) own.operands[k] += index * problem.operand_bytes[k];
  for (std::size_t k = 0; k < results.size(); ++k) own.results[k] += index * problem.result_bytes[k];
  return own;
}

}  // namespace lockstep::libraries
