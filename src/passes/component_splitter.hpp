// Rewrites operations on arrays with short axes, such as (n, 3), as operations on their components, such as three times
// (n,). The passes that use it decide which: loops/components.hpp and short_axes.hpp.
#pragma once

#include "ir/graph/graph.hpp"

#include <optional>

namespace lockstep::compiler {

/// A component of an array is what one index along each of its short axes leaves.
struct component_axes {
  static constexpr int most_components = 32;
  /// An axis that is longer counts components only if the program fills them one at a time. It may be a thin grid's.
  static constexpr int largest_vector = 9;
  /// With more components than these, vectors and warps run well enough along a short axis.
  static constexpr int few_components = 4;

  std::int64_t longest;  ///< of the short axes

  [[nodiscard]] bool is_short(std::int64_t extent) const { return extent <= longest; }
  [[nodiscard]] std::int64_t count_of(const ir::layout* shape) const;
  [[nodiscard]] bool has_few_components(const ir::layout* shape) const {
    return shape->size > 0 && count_of(shape) <= most_components;
  }
  /// In the C order of the short axes.
  [[nodiscard]] std::vector<ir::view> components_of(const ir::view& all) const;

  struct place {
    std::size_t component;
    ir::view view;
  };
  /// Which component of a value of this shape a view lies in, and how it runs through that. Nothing if in several.
  [[nodiscard]] std::optional<place> locate(const ir::layout* shape, const ir::view& view) const;

  [[nodiscard]] bool reduces_long_axis(const ir::graph& graph, int id) const;
  /// The view of its table that a lookup reads, if it is a shift that stays within each component.
  [[nodiscard]] std::optional<ir::view> shifted_view(const ir::graph& graph, int id) const;
  /// Whether the node can be computed component by component, with the same bits.
  [[nodiscard]] bool can_split(const ir::graph& graph, int id) const;
  /// Whether splitting these nodes adds so much code that compiling it would take too long.
  [[nodiscard]] bool grows_too_much(const ir::graph& graph, const std::vector<bool>& split) const;

  /// For a write: a bit for each component that it replaces whole.
  [[nodiscard]] std::uint32_t replaced_by(const ir::graph& graph, int id) const;
  /// For each node: whether it is a write by which most components of an array have been replaced, a few at a time.
  [[nodiscard]] std::vector<bool> assembled_nodes(const ir::graph& graph) const;
};

/// Takes the inputs of a graph in order, and then its nodes. Each value stays whole or is split. A reader may want
/// either: a whole value is read with gaps, and a split one is joined. Some of the new nodes are never read.
class component_splitter {
public:
  component_splitter(const ir::graph& from, component_axes axes, ir::graph& into)
      : from_(from), axes_(axes), into_(into) {}

  /// Writes to a history go straight into it, however their contents are held.
  void keep_input(bool is_history = false);
  /// Adds an input for each component.
  void split_input();
  void keep_node(int id);
  /// `can_split` must allow it.
  void split_node(int id);

  /// All of the value that the operand views, as one value of the new graph, or as one for each component.
  [[nodiscard]] ir::operand whole(const ir::operand& array);
  [[nodiscard]] std::vector<ir::operand> components(const ir::operand& array);

  /// Whether some value has had to be put together from its components.
  [[nodiscard]] bool has_joined() const { return has_joined_; }

private:
  struct value {
    std::optional<ir::operand> base{};  ///< a whole array, which holds the components that `parts` lacks
    std::vector<std::optional<ir::operand>> parts{};
    std::optional<ir::operand> joined{};
    bool is_history = false;
  };

  [[nodiscard]] value& value_of(const ir::operand& array) { return values_[from_.place_of(array)]; }
  [[nodiscard]] ir::operand component(const value& held, ir::value_type type, std::size_t k);
  [[nodiscard]] ir::operand join(const value& held, ir::value_type type);

  /// What the new graph reads in place of an operand, or of its view of the whole value.
  [[nodiscard]] ir::operand read(const ir::operand& each);
  [[nodiscard]] ir::operand read_whole(const ir::operand& each);
  /// For each of the `count` components of the shape that a node works over: what it reads there.
  [[nodiscard]] std::vector<ir::operand> reads_of(const ir::operand& each, std::size_t count);

  [[nodiscard]] value computed(int id);
  [[nodiscard]] ir::operand table_for(int id, std::size_t k, ir::node& lookup);
  [[nodiscard]] value written(int id);
  [[nodiscard]] value reduced(int id);

  const ir::graph& from_;
  component_axes axes_;
  ir::graph& into_;
  std::vector<value> values_;  ///< the inputs, then the nodes
  bool has_joined_ = false;
};

}  // namespace lockstep::compiler
