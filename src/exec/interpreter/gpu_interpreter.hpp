// Runs a long tape of small operations on a GPU in one launch, with no plan and no kernel of its own.
//
// This is for loops whose slices grow or shrink, as in a triangular solve: no two iterations match, and each would cost
// the host a plan and several launches.
#pragma once

#include "exec/compile_queue.hpp"
#include "exec/interpreter/gpu_kernel.hpp"
#include "exec/tiering.hpp"
#include "exec/values.hpp"

#include <deque>
#include <optional>

namespace lockstep::interpreter {

/// One for each device. The recorder's lock covers it.
class gpu_interpreter {
public:
  explicit gpu_interpreter(runtime::device& device) : device_(device) {}

  /// As `engine::compute`. Nothing if the device is no such GPU, or if compiled kernels would be quicker.
  [[nodiscard]] std::optional<compiler::values> try_to_run(const compiler::tape_window& work,
                                                           const compiler::values& inputs, math_mode mode);

private:
  struct kernel {
    math_mode mode;
    std::vector<opcode> opcodes;  ///< in the order of their keys
    compiler::compiled<void*> entry{};
  };

  /// One that has at least these opcodes. Throws `compiles_pending` until it is ready.
  const kernel& kernel_for(std::vector<opcode> opcodes, math_mode mode);

  runtime::device& device_;
  std::deque<kernel> kernels_;
};

}  // namespace lockstep::interpreter
