// What a pass over the graph takes. pipeline.cpp lists the passes.
#pragma once

#include "ir/graph/graph.hpp"

#include <functional>
#include <unordered_map>

namespace lockstep::compiler {

/// A graph with its numbers. A pass keeps its inputs, the order of its outputs, and every bit of their values.
struct computation {
  ir::graph graph;
  std::vector<ir::word> scalars;
  std::vector<ir::word> table;  ///< the rows of all scalars and offsets that change from iteration to iteration
  /// In a loop's body: the scalars that change with a loop around it. `scalars` has only their first values.
  std::vector<bool> varying{};

  [[nodiscard]] bool varies(int scalar) const { return scalar < std::ssize(varying) && varying[scalar]; }
};

struct pass_context {
  /// Why the device would not run a sealed loop as a stencil in temporal blocks. Empty if it would.
  std::function<std::string(const ir::loop&)> stencil_obstacle;
  /// By the key of a graph: how its nodes were first merged, where that took equal numbers. It outlives the flush.
  std::unordered_map<std::string, std::vector<int>>* first_merges;
  std::vector<std::string>* remarks = nullptr;  ///< null unless somebody reads them

  [[nodiscard]] bool is_stencil(const ir::loop& loop) const { return stencil_obstacle(loop).empty(); }

  /// Says why the pass has left a node as it is.
  void decline(int id, std::string_view reason) const {
    if (remarks != nullptr) remarks->push_back('%' + std::to_string(id) + " stays, because " + std::string{reason});
  }
};

/// Returns whether it has changed the graph.
///
/// What the passes make of a graph is used again for other scalars (exec/scalar_map.hpp). So a pass may rely on the
/// value of any scalar but the floating-point and uint64 ones. Those it may only compare with each other, and copy into
/// `scalars` or `table`.
using pass_function = bool(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
