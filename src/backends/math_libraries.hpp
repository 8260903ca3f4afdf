// The interface between routines and a back end's libraries for matmul, factorisations and FFT.
#pragma once

#include "ir/graph/routine.hpp"

#include <optional>
#include <string>

namespace lockstep::libraries {

using ir::factorisation;
using ir::transform;

enum class family : std::uint8_t { blas, fft, solver };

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

/// Whether it iterates until it converges, and so takes many times the work of the others.
[[nodiscard]] inline bool is_iterative(factorisation what) {
  return what == factorisation::hermitian_eigen || what == factorisation::svd || what == factorisation::eigen;
}

/// See `ir::routine_kind::factorise`.
struct factorisation_problem {
  factorisation what;
  dtype type;
  std::int64_t count, m, n, vectors;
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

[[nodiscard]] inline bool is_forward(transform what) {
  return what == transform::forward || what == transform::from_real;
}

/// See `ir::routine_kind::library_fft`.
struct fourier_problem {
  transform what;
  dtype part;  ///< float32 or float64
  std::int64_t outer, inner;
  std::vector<std::int64_t> lengths;

  friend auto operator<=>(const fourier_problem&, const fourier_problem&) = default;
};

/// 's', 'd', 'c' or 'z', as in the names of BLAS.
[[nodiscard]] inline char letter_of(dtype type) {
  if (ir::is_complex(type)) return type == complex64 ? 'c' : 'z';
  return type == float32 ? 's' : 'd';
}

/// The numbers 1 and 0 as elements of a real or complex type.
[[nodiscard]] inline const void* one_of(dtype type) {
  static constexpr float narrow[] = {1, 0};
  static constexpr double wide[] = {1, 0};
  return ir::part_type(type) == float32 ? static_cast<const void*>(narrow) : wide;
}
inline constexpr double zero[] = {0, 0};

/// The libraries of one back end. Any thread may call it, and `on` is a device of that back end.
class provider {
public:
  virtual ~provider() = default;

  /// Whether the device uses a library of this family, and not our fixed-order kernels. If so, it opens that library,
  /// or throws `device_error`, which says what to install. Asked before an operation is recorded, this leaves nothing
  /// on the tape that cannot be computed.
  [[nodiscard]] virtual bool opens(runtime::device& on, family needed) = 0;
  /// Throws `device_error` if the library is missing, or too old for this factorisation.
  virtual void require(runtime::device& on, factorisation needed) = 0;

  /// Both operands have a `blas_matrix` form.
  [[nodiscard]] virtual ir::prepared_routine prepare(runtime::device& on, const product& problem) = 0;
  [[nodiscard]] virtual ir::prepared_routine prepare(runtime::device& on, const factorisation_problem& problem) = 0;
  [[nodiscard]] virtual ir::prepared_routine prepare(runtime::device& on, const fourier_problem& problem) = 0;
};

}  // namespace lockstep::libraries

namespace lockstep::cpu {
/// OpenBLAS.
[[nodiscard]] libraries::provider* library_provider(runtime::device& host);
}  // namespace lockstep::cpu

namespace lockstep::cuda {
/// cuBLAS, cuFFT and cuSOLVER. Null for an AMD GPU.
[[nodiscard]] libraries::provider* library_provider(runtime::device& gpu);
}  // namespace lockstep::cuda
