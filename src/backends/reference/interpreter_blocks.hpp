// Runs kernel IR without loops on a block of elements, one instruction at a time.
#pragma once

#include "ir/program.hpp"

#include <cstddef>
#include <span>
#include <vector>

// Marks the few loops that decide whether the interpreter keeps up with NumPy. The choice among the copies is made
// before ThreadSanitizer is ready.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define LOCKSTEP_WIDE_VECTORS [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define LOCKSTEP_WIDE_VECTORS
#endif

namespace lockstep::reference {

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

}  // namespace lockstep::reference
