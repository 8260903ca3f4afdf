// Diagonal and triangular matrices. Diagonal `k` lies above the main one if `k` is positive.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// Ones on diagonal `k`. Square without `columns`.
[[nodiscard]] array eye(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0,
                        dtype type = float64, device on = default_device());
[[nodiscard]] array identity(std::int64_t rows, dtype type = float64, device on = default_device());
/// Ones on and below diagonal `k`.
[[nodiscard]] array tri(std::int64_t rows, std::optional<std::int64_t> columns = {}, std::int64_t k = 0,
                        dtype type = float64, device on = default_device());

/// The last two axes with zeros above, or below, diagonal `k`.
[[nodiscard]] array tril(array a, std::int64_t k = 0);
[[nodiscard]] array triu(array a, std::int64_t k = 0);

/// Of a matrix, a view of diagonal `k`; of a vector, a matrix that has it there.
[[nodiscard]] array diag(const array& a, std::int64_t k = 0);
[[nodiscard]] array diagflat(const array& a, std::int64_t k = 0);
/// Writes the elements [i, i, ...], repeating `values` as needed. With `wrap`, a tall matrix gets further diagonals.
void fill_diagonal(const array& a, operand values, bool wrap = false);

/// Column j is the vector to the power `columns` - 1 - j, or to the power j.
[[nodiscard]] array vander(const array& a, std::optional<std::int64_t> columns = {}, bool increasing = false);

}  // namespace lockstep
