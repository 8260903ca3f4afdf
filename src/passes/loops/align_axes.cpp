#include "passes/loops/align_axes.hpp"

#include "passes/loops/loop_site.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// Axis `k` after it is axis `order[k]` before it.
using permutation = std::vector<int>;

permutation identity(int rank) {
  permutation order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// The axes along which a view steps from element to element.
int moving_axes(const ir::layout* layout) {
  return layout->rank() - static_cast<int>(std::ranges::count(layout->strides, 0));
}

struct aligned_loop {
  ir::loop loop;  ///< not sealed
  /// For each input of the old body: the view of it that the new body takes, which is transposed or is all of it.
  std::vector<ir::view> inputs;
  std::vector<ir::view> results;  ///< for each variable of the new loop: the view of it that gives the old one
};

class aligner {
public:
  explicit aligner(const ir::loop& loop)
      : loop_(loop), body_(loop.body), of_values_(body_.place_count()), of_spaces_(body_.size()) {}

  std::optional<aligned_loop> run() && {
    if (std::ranges::any_of(body_.nodes,
                            [](const ir::node& each) { return !is_elementwise(each.code) && each.code != op::write; }))
      return std::nullopt;
    // A lookup's table and what a moving slice lies in must stay as it is. The rest follows it, or the state.
    for (int id = 0; id < body_.size(); ++id)
      for (const operand& each : body_.operands_of(id))
        if (each.is_array() && (each.view.moves() || is_table(id, each))) keep(body_.place_of(each));
    spread_fully();
    for (std::size_t place = 0; place < of_values_.size(); ++place) {
      if (of_values_[place]) continue;
      keep(place);
      spread_fully();
    }
    return rewritten();
  }

private:
  [[nodiscard]] bool is_table(int id, const operand& each) const {
    return is_lookup(body_.nodes[id].code) && &each == body_.operands_of(id).data();
  }

  [[nodiscard]] const ir::layout* shape_at(std::size_t place) const {
    return place < body_.inputs.size() ? body_.inputs[place].shape : body_.nodes[place - body_.inputs.size()].shape;
  }

  void keep(std::size_t place) {
    if (!of_values_[place]) of_values_[place] = identity(shape_at(place)->rank());
  }

  /// The same elements, within the transposed value.
  [[nodiscard]] std::optional<ir::view> moved(const operand& each) const {
    const std::size_t place = body_.place_of(each);
    const permutation& order = of_values_[place].value();
    if (std::ranges::is_sorted(order)) return each.view;
    return ir::compose(each.view, {ir::permute(ir::permute(shape_at(place), order)->dense, ir::inverse_order(order))});
  }

  void spread_fully() {
    for (bool changed = true; changed;) changed = spread();
  }

  /// Gives each undecided value and node the order of a decided neighbour. Returns whether it decided any.
  bool spread() {
    bool changed = false;
    const auto tie = [&](std::optional<permutation>& a, std::optional<permutation>& b) {
      if (a.has_value() == b.has_value()) return;
      a = b = a ? *a : *b;
      changed = true;
    };
    for (int k = 0; k < loop_.state; ++k) tie(of_values_[k], of_values_[body_.place_of(body_.outputs[k])]);
    for (int id = 0; id < body_.size(); ++id) {
      const std::span<const operand> operands = body_.operands_of(id);
      const bool writes = body_.nodes[id].code == op::write;
      tie(of_values_[body_.place_of(id)], writes ? of_values_[body_.place_of(operands[0])] : of_spaces_[id]);
      for (const operand& each : operands)
        if (each.is_array() && !is_table(id, each)) changed = follow(of_spaces_[id], each) || changed;
    }
    return changed;
  }

  /// Makes a node's space and a value that it reads agree, if exactly one of them is decided.
  bool follow(std::optional<permutation>& space, const operand& each) {
    const std::size_t place = body_.place_of(each);
    std::optional<permutation>& value = of_values_[place];
    const ir::layout* const layout = each.view.layout;
    const bool is_broadcast = moving_axes(layout) < moving_axes(layout->dense);
    if (space.has_value() == value.has_value() || is_broadcast) return false;
    if (value) {
      const std::optional<ir::view> view = moved(each);
      if (view) space = ir::axes_by_stride(view->layout->axes());
      return view.has_value();
    }
    if (moving_axes(layout) != layout->rank() || layout->rank() != shape_at(place)->rank()) return false;
    value = ir::inverse_order(ir::axes_by_stride(ir::permute(layout, space.value())->axes()));
    return true;
  }

  [[nodiscard]] std::optional<aligned_loop> rewritten() const {
    const auto is_kept = [](const std::optional<permutation>& order) { return std::ranges::is_sorted(order.value()); };
    if (std::ranges::all_of(of_values_, is_kept)) return std::nullopt;
    aligned_loop made{loop_, {}, {}};
    ir::graph& body = made.loop.body;
    for (std::size_t k = 0; k < body.inputs.size(); ++k) {
      made.inputs.push_back({ir::permute(body_.inputs[k].shape, of_values_[k].value())});
      body.inputs[k].shape = made.inputs[k].layout->dense;
    }
    for (int id = 0; id < body.size(); ++id) {
      ir::node& node = body.nodes[id];
      const permutation& own = of_values_[body.place_of(id)].value();
      const permutation space =
          node.code == op::write ? of_spaces_[id].value_or(identity(body_.space_of(id)->rank())) : own;
      // A write keeps the order of its array.
      if (node.code == op::write && own != of_values_[body_.place_of(body_.operands_of(id)[0])]) return std::nullopt;
      node.shape = ir::permute(node.shape, own)->dense;
      for (operand& each : std::span{body.operands}.subspan(node.first, node.count)) {
        if (each.from == source::scalar) continue;
        const std::optional<ir::view> view = each.is_array() ? moved(each) : each.view;
        if (!view) return std::nullopt;
        each.view = {ir::permute(view->layout, space), view->offset, view->moved_by};
      }
    }
    for (int k = 0; k < loop_.state; ++k) {
      if (of_values_[k] != of_values_[body_.place_of(body_.outputs[k])]) return std::nullopt;
      made.results.push_back(moved(body_.whole(source::input, k)).value());
      body.outputs[k] = body.whole(body.outputs[k].from, body.outputs[k].id);
    }
    return made;
  }

  const ir::loop& loop_;
  const ir::graph& body_;
  std::vector<std::optional<permutation>> of_values_;  ///< the inputs, then the nodes
  std::vector<std::optional<permutation>> of_spaces_;  ///< the shape that each node works over
};

std::vector<operand> replace_by_aligned(loop_site& site) {
  if (site.is_stencil()) return {};
  const std::optional<aligned_loop> aligned = aligner{site.loop()}.run();
  std::optional<loop_division> division = aligned ? site.into_kernels(aligned->loop) : std::nullopt;
  if (aligned && !division) division = site.into_stencils(aligned->loop);
  if (!division) {
    site.decline(aligned ? site.obstacle() : "no transposition would help");
    return {};
  }
  std::vector<state_part> variables, invariants;
  for (int k = 0; k < std::ssize(aligned->inputs); ++k) {
    std::vector<state_part>& list = k < site.loop().state ? variables : invariants;
    list.push_back({static_cast<int>(list.size()), aligned->inputs[k]});
  }
  site.take_invariants(invariants);
  site.take_state(variables);
  std::vector<operand> results = site.append(*division);
  results.resize(site.loop().state);
  for (std::size_t k = 0; k < results.size(); ++k) {
    results[k].view = aligned->results[k];
    results[k] = site.densely(results[k]);
  }
  return results;
}

}  // namespace

bool align_axes(computation& work, const pass_context& context) {
  return replace_loops(work, context, replace_by_aligned);
}

}  // namespace lockstep::compiler
