// The kernel with which a GPU interprets: one block of threads goes through a list of instructions.
#pragma once

#include "exec/interpreter/nodes.hpp"
#include "ir/kernel/procedure.hpp"

namespace lockstep::interpreter {

inline constexpr int gpu_threads = 512;
/// Each thread takes up to this many neighbouring terms of a reduction.
inline constexpr int most_terms_of_a_thread = 16;
inline constexpr std::size_t most_gpu_operands = 3;

/// What is compiled in of an instruction: an operation, and the types and sources of its operands.
struct opcode {
  struct operand {
    ir::source from;  ///< `node` for any array
    dtype type;
  };

  std::uint64_t key = 0;  ///< equal for equal opcodes, and in every process
  dtype type = bool_;     ///< of the result
  std::vector<operand> operands{};
  // With neither of these, it copies its one operand.
  const ir::program* pointwise = nullptr;
  const reduction_code* reduction = nullptr;
};

/// It works over rows and columns. A reduction has a result for each row.
struct gpu_instruction {
  struct access {
    ir::word address = 0;                            ///< or a scalar's word, or the first index
    std::int32_t row_stride = 0, column_stride = 0;  ///< in elements
  };

  std::int32_t opcode = 0;  ///< its place in the kernel's list
  std::int32_t rows = 1, columns = 1;
  std::int32_t terms_of_a_thread = 1;                    ///< a power of two
  std::array<access, 1 + most_gpu_operands> accesses{};  ///< the result, then the operands
};

/// Its parameters are the instructions' address and their number. It reads one more instruction than it runs.
[[nodiscard]] ir::kernel_module write_gpu_interpreter(std::span<const opcode> opcodes, int warp);

}  // namespace lockstep::interpreter
