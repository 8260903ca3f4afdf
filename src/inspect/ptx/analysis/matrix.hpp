// The shapes in the mnemonics of tensor-core instructions.
#pragma once

#include "inspect/ptx/syntax/opcodes.hpp"

namespace lockstep::inspect::ptx {

/// An m x k matrix times a k x n one.
struct matrix_shape {
  int m = 0, n = 0, k = 0;  ///< 0 where the mnemonic does not say
  data_type factors;
};

[[nodiscard]] matrix_shape shape_of(const mnemonic& form);

/// The rows and columns of the tile that a `wmma.load` or a `wmma.store` moves.
[[nodiscard]] std::pair<int, int> tile_of(const mnemonic& form);

}  // namespace lockstep::inspect::ptx
