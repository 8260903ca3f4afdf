// Runs the commands of a plan.
#pragma once

#include "exec/executable.hpp"

namespace lockstep::compiler {

/// A small value on its way to host memory. It has arrived at `ready`, which comes before any later work.
struct host_copy {
  std::shared_ptr<runtime::memory> block{};  ///< null if there is no copy
  std::size_t offset = 0;
  std::shared_ptr<runtime::event> ready{};
};

/// An output of one element that the host is about to read.
struct early_read {
  int output;  ///< -1 if there is none
  std::size_t bytes = 0;
  host_copy copy{};
};

/// Queues the commands on the device's default stream, and returns their outputs. Expects that nothing is missing. It
/// allocates all that it needs before the first launch, so if it throws, no input has changed.
[[nodiscard]] values execute(runtime::device& device, const executable& code, const assignment& work,
                             const values& inputs, early_read& read);

/// Adds commands that are all launches to a list. `addresses` are those of their buffers.
void add_to_list(runtime::command_list& list, runtime::device& device, const command_sequence& launches,
                 std::span<std::byte* const> addresses, std::span<const ir::word> scalars);

}  // namespace lockstep::compiler
