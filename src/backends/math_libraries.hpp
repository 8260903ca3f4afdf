// The seam between routines and a back end's libraries for matmul, factorisations and FFT.
//
// All of this needs the recorder's lock.
#pragma once

#include "ir/graph/routine.hpp"

#include <optional>
#include <string>

namespace lockstep::libraries {

enum class family : std::uint8_t { blas, fft, solver };

/// Whether it has cuBLAS, cuFFT and cuSOLVER. Other GPUs use our fixed-order kernels, and factorise on the CPU.
[[nodiscard]] bool has_gpu_libraries(const runtime::device& on);

/// Opens the device's library. If it is missing, throws `device_error`, which says what to install. Done before an
/// operation is recorded, this leaves nothing on the tape that cannot be computed.
void require(runtime::device& on, family needed);

/// In elements. An axis of extent 1 has stride 0.
struct matrix_strides {
  std::int64_t stack, row, column;
};

/// `count` products of an m by k and a k by n matrix. The results are dense.
struct product {
  dtype type;
  std::int64_t count, m, n, k;
  matrix_strides a, b;
};

/// A matrix as BLAS takes it: rows that lie `leading` elements apart, or else columns.
struct blas_matrix {
  bool transposed;
  std::int64_t leading;

  [[nodiscard]] static std::optional<blas_matrix> of(std::int64_t rows, std::int64_t columns, matrix_strides by) {
    if (by.stack < 0) return {};
    if ((columns == 1 || by.column == 1) && (rows == 1 || by.row >= columns))
      return blas_matrix{false, rows == 1 ? columns : by.row};
    if ((rows == 1 || by.row == 1) && by.column >= rows) return blas_matrix{true, by.column};
    return {};
  }
};

/// LAPACK's operations on dense stacks of m by n matrices, each stored by columns. Operand 0 is overwritten and is
/// result 0. A status is one int32 for each matrix, 0 on success. Below, k is the smaller of m and n.
enum class factorisation : std::uint8_t {
  lu,               ///< (a) -> (factors, n int32 pivots from 1, status)
  lu_solve,         ///< (m by n right sides, factors, pivots) -> (solutions)
  cholesky,         ///< (a) -> (the factor in the lower triangle, status)
  qr,               ///< (a) -> (R over the reflectors, their k scales)
  form_q,           ///< (reflectors, scales) -> (Q)
  hermitian_eigen,  ///< (a's lower triangle) -> (vectors, rising values, status)
  svd,              ///< (a, with m >= n) -> (nothing of use, falling values, status[, U, Vh])
  eigen,            ///< (a) -> (nothing of use, complex values, status[, vectors, of a's type as `geev` packs them])
};

/// Like `require`, and also throws if the library is too old for this factorisation.
void require(runtime::device& on, factorisation needed);

struct factorisation_problem {
  factorisation what;
  dtype type;
  std::int64_t count, m, n;
  /// form_q: the reflectors. svd: the columns of U. The two eigen: n. It is 0 where no vectors are wanted.
  std::int64_t vectors;
  std::array<std::int64_t, 3> operand_bytes{};  ///< for each matrix; 0 past the last
  std::array<std::int64_t, 5> result_bytes{};

  /// Without the letter of the type: "getrf".
  [[nodiscard]] std::string lapack_name() const;
};

/// The addresses of a factorisation; null past the last.
struct matrix_places {
  matrix_places() = default;
  explicit matrix_places(const ir::routine_arguments& at);
  [[nodiscard]] matrix_places of_matrix(std::int64_t index, const factorisation_problem& problem) const;

  std::array<std::byte*, 3> operands{};
  std::array<std::byte*, 5> results{};
};

enum class transform : std::uint8_t { forward, inverse, from_real, to_real };

[[nodiscard]] inline bool is_forward(transform what) {
  return what == transform::forward || what == transform::from_real;
}

/// An FFT without scaling, over the middle axes of a dense array of shape (outer, lengths..., inner). On the complex
/// side of a real transform the last length is n / 2 + 1, and `inner` is 1.
struct fourier_problem {
  transform what;
  dtype part;  ///< float32 or float64
  std::int64_t outer, inner;
  std::vector<std::int64_t> lengths;

  friend auto operator<=>(const fourier_problem&, const fourier_problem&) = default;
};

/// 's', 'd', 'c' or 'z', as in the names of BLAS.
[[nodiscard]] inline char letter_of(dtype type) { return "sdcz"[static_cast<int>(type) - static_cast<int>(float32)]; }

/// The numbers 1 and 0 as elements of a real or complex type.
[[nodiscard]] inline const void* one_of(dtype type) {
  static constexpr float narrow[] = {1, 0};
  static constexpr double wide[] = {1, 0};
  return ir::part_type(type) == float32 ? static_cast<const void*>(narrow) : wide;
}
inline constexpr double zero[] = {0, 0};

}  // namespace lockstep::libraries

namespace lockstep::cpu {

/// If there is no OpenBLAS, warns once.
[[nodiscard]] bool has_blas();
/// Both operands have a `blas_matrix` form.
[[nodiscard]] ir::prepared_routine prepare(runtime::device& on, const libraries::product& problem);
[[nodiscard]] ir::prepared_routine prepare(runtime::device& on, const libraries::factorisation_problem& problem);

}  // namespace lockstep::cpu

namespace lockstep::cuda {

/// Both operands have a `blas_matrix` form.
[[nodiscard]] ir::prepared_routine prepare(runtime::device& on, const libraries::product& problem);
[[nodiscard]] ir::prepared_routine prepare(runtime::device& on, const libraries::factorisation_problem& problem);
/// At most three lengths, and `outer` or `inner` is 1. `to_real` overwrites its operand, and writes the last result.
[[nodiscard]] ir::prepared_routine prepare(runtime::device& on, const libraries::fourier_problem& problem);

}  // namespace lockstep::cuda
