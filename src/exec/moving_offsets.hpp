// Lets steps that differ only in the offsets of their views share a plan, as under `residuals[step] = error`.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// A quick hash of nodes [first, last), in which offsets and the identities of values play no part.
[[nodiscard]] std::uint64_t form_of_nodes(const ir::graph& graph, int first, int last);

/// Watches the rolled graphs of one form.
class moving_offsets {
public:
  /// Once offsets keep changing, it makes each of those a new scalar that moves its view, as in the body of a loop.
  /// Returns whether it has.
  bool make_scalars(computation& work);

private:
  std::vector<std::int64_t> offsets_;  ///< of each operand, the last time
  std::vector<bool> moves_;
  int changes_ = 0;
};

}  // namespace lockstep::compiler
