// Runs kernel IR without loops on a block of elements, one instruction at a time.
#pragma once

#include "ir/kernel/program.hpp"
#include "ir/wide_vectors.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace lockstep::interpreter {

inline constexpr int block_size = 512;

/// Room for `block_size` numbers of any part type.
struct alignas(64) block {
  // NOLINTNEXTLINE(*-use-equals-default): a vector of blocks must not spend time on zeroing them
  block() {}
  std::byte bytes[block_size * sizeof(ir::word)];
};

class block_evaluator {
public:
  /// Each parameter points to `count` numbers. So does each result, until the next call. With `destination`, a
  /// program's only result is put there; that may be where a parameter is, but overlaps none in any other way.
  std::span<const std::byte* const> run(const ir::program& code, std::span<const std::byte* const> parameters,
                                        int count, std::byte* destination = nullptr);

private:
  std::vector<block> registers_;
  std::vector<const std::byte*> values_, results_;
};

}  // namespace lockstep::interpreter
