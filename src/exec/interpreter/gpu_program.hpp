// Translates a tape into instructions for a GPU's interpreter, and decides where each value lies.
#pragma once

#include "exec/interpreter/gpu_kernel.hpp"
#include "exec/values.hpp"

#include <optional>

namespace lockstep::interpreter {

/// Its buffers are numbered: first the tape's inputs, then those that it needs beside them.
struct gpu_program {
  std::vector<opcode> opcodes;
  /// An array's address is still an offset in its buffer.
  std::vector<gpu_instruction> instructions;
  /// For each access of each instruction: its buffer, or -1.
  std::vector<std::array<int, 1 + most_gpu_operands>> buffers;
  std::vector<std::size_t> new_buffers;  ///< their bytes
  std::vector<int> outputs;              ///< their buffers
};

/// About the least that an instruction takes: a load, a store and a barrier.
inline constexpr double gpu_instruction_seconds = 4e-7;

/// For the outputs of the first `count` nodes. It writes in place to inputs that nothing else refers to. Nothing if
/// the kernel cannot do some operation, or would take longer than `most_seconds` for all.
[[nodiscard]] std::optional<gpu_program> translate_for_gpu(const ir::graph& tape, int count,
                                                           std::span<const ir::word> scalars,
                                                           const compiler::values& inputs,
                                                           const runtime::code_target& target, double most_seconds);

}  // namespace lockstep::interpreter
