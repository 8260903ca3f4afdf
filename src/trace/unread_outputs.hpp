// Learns which arrays of a repeated step the program names but never reads, so that they need not be stored.
//
// Such an output is *deferred*: it stays pending, with the step's graph and the inputs that it needs, and is computed
// if it is read after all.
#pragma once

#include "exec/values.hpp"
#include "ir/graph/graph.hpp"

#include <unordered_map>

namespace lockstep::arrays {

/// One for each tape.
class unread_outputs {
public:
  struct deferral {
    std::vector<int> nodes;         ///< in order
    std::vector<bool> kept_inputs;  ///< empty if there are no nodes
  };

  /// Notes which outputs of the last step the program has dropped. Call it before any flush that does not `choose`.
  void count_drops();
  /// Before a step that ends in a read of node `read`, with all its outputs listed. Valid until the next call.
  [[nodiscard]] const deferral& choose(const std::string& key, const ir::graph& step, int read,
                                       const compiler::values& inputs);
  /// After it, with the outputs that were computed.
  void watch(std::span<const ir::operand> outputs, const compiler::values& results);

  /// The program has read this deferred node after all, or every one of them if `id` is -1.
  void note_read(int id);

private:
  struct candidate {
    int id;
    int drops = 0;  ///< how many steps in a row have dropped it unread. A wrong guess makes it negative
    std::weak_ptr<runtime::memory> latest{};
  };

  struct known_step {
    std::vector<candidate> candidates;
    std::vector<int> unread;  ///< those for which `deferred` was chosen
    deferral deferred;
    int penalty = 2;
  };

  std::unordered_map<std::string, known_step> steps_;
  known_step *chosen_ = nullptr, *watched_ = nullptr, *deferring_ = nullptr;
};

}  // namespace lockstep::arrays
