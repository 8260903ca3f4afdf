// Builds a graph from another, node by node.
#pragma once

#include "ir/graph/graph.hpp"

#include <tuple>

namespace lockstep::ir {

/// Remembers which value of the new graph stands for each of the old. Scalars keep their numbers, and so do inputs
/// until they are replaced.
class rewriter {
public:
  rewriter(const graph& from, graph& to) : from_(from), to_(to), replacements_(from.place_count()) {
    for (int k = 0; k < std::ssize(from.inputs); ++k) replacements_[k] = {source::input, k};
  }

  /// From now on, `now` stands for the value at this place of the old graph. The two have the same shape.
  void replace(int place, const operand& now) { replacements_[place] = {now.from, now.id}; }

  /// The same view of the value that stands for the operand's.
  [[nodiscard]] operand operator()(operand each) const {
    if (each.is_array()) std::tie(each.from, each.id) = replacements_[from_.place_of(each)];
    return each;
  }

  /// Valid until the next call.
  [[nodiscard]] std::span<const operand> operands_of(int id) {
    operands_.clear();
    for (const operand& each : from_.operands_of(id)) operands_.push_back((*this)(each));
    return operands_;
  }

  /// Appends the old node, with these operands or else with what stands for its own.
  void copy(int id, std::span<const operand> operands) {
    replacements_[from_.place_of(id)] = {source::node, to_.append(from_, id, operands)};
  }
  void copy(int id) { copy(id, operands_of(id)); }

  /// Appends the old nodes that these outputs need, and then the outputs.
  void copy_needed(std::span<const operand> outputs) {
    const std::vector<bool> needed = from_.needed_for(outputs, from_.size());
    for (int id = 0; id < from_.size(); ++id)
      if (needed[id]) copy(id);
    add_outputs(outputs);
  }

  void add_outputs(std::span<const operand> outputs) {
    for (const operand& each : outputs) to_.outputs.push_back((*this)(each));
  }

private:
  const graph& from_;
  graph& to_;
  std::vector<std::pair<source, std::int32_t>> replacements_;
  std::vector<operand> operands_;
};

}  // namespace lockstep::ir
