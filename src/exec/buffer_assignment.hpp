// Decides which buffer each slot of a plan gets, before any of them exists.
#pragma once

#include "exec/plan.hpp"

#include <variant>

namespace lockstep::compiler {

/// Completes a plan: fills in when each slot is released, and stops the donation of slots that are still needed.
void find_lifetimes(plan& steps, int inputs);

struct buffer {
  std::size_t bytes;
  int users;  ///< an input that is not to be overwritten has one more than the plan knows of

  friend bool operator==(const buffer&, const buffer&) = default;
};

struct command;
using command_sequence = std::vector<command>;

/// The iterations of a replayed loop. Its buffers soon come round to where they have been, and then the commands
/// repeat.
struct loop_commands {
  const replay* loop;
  std::int64_t count;  ///< of iterations, or of temporal blocks
  std::vector<command_sequence> bodies{};
  std::int64_t cycle_start = 0, period = 0;  ///< the last `period` bodies repeat; 0 if each iteration has its own

  [[nodiscard]] const command_sequence& body(std::int64_t i) const {
    return bodies[i < std::ssize(bodies) ? i : cycle_start + (i - cycle_start) % period];
  }
};

struct copy_bytes {
  std::size_t count;
};

struct command {
  std::variant<const launch*, const routine_call*, copy_bytes, loop_commands> what;
  /// One for each address, or -1; then a routine's scratch memory. A copy has its destination and its source.
  std::vector<int> buffers{};
};

struct assignment {
  std::vector<buffer> buffers;  ///< the inputs come first
  command_sequence commands{};
  std::vector<int> outputs{};
  /// For each output of one element: how many of the commands must run for it.
  std::vector<std::size_t> commands_needed{};
  bool reads_table = false;
  /// What is not compiled yet. Until a routine is, it has no scratch memory.
  std::vector<const launch*> missing_kernels{};
  std::vector<const routine_call*> missing_routines{};

  [[nodiscard]] bool is_complete() const { return missing_kernels.empty() && missing_routines.empty(); }
};

/// The result points into the plan.
[[nodiscard]] assignment assign_buffers(const plan& steps, std::vector<buffer> inputs,
                                        std::span<const ir::word> scalars, std::span<const ir::word> table);

/// The scalars of a replayed body for iteration or temporal block `i`, from those around the loop.
void find_scalars(const replay& loop, std::int64_t i, std::span<const ir::word> outer, std::span<const ir::word> table,
                  std::vector<ir::word>& own);

}  // namespace lockstep::compiler
