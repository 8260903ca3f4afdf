#include "passes/stencil/placement.hpp"

#include "passes/loops/loop_space.hpp"

#include <algorithm>

namespace lockstep::compiler::stencil {
namespace {

using ir::op;
using ir::operand;
using ir::source;

constexpr int most_nodes = 2000, most_uses = 20000;

/// The axes of a shape that have more than one element.
std::vector<int> long_axes(const ir::layout* shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < shape->rank(); ++axis)
    if (shape->shape[axis] > 1) axes.push_back(axis);
  return axes;
}

class placer {
public:
  explicit placer(const ir::loop& loop)
      : loop_(loop), body_(loop.body), values_(body_.place_count()), changes_(values_) {
    made_.homes.resize(values_);
  }

  placement run() && {
    if (body_.size() > most_nodes) throw obstacle{too_large};
    find_what_changes();
    find_grid();
    for (const int k : loop_.logs) add_entries(k);
    // A small array, such as an old boundary row, lies where it is first read.
    for (bool again = true; again;) {
      spread_demands();
      again = false;
      for (int k = 0; k < loop_.state; ++k) {
        if (made_.homes[k] || demands_[k].empty()) continue;
        made_.homes[k] = home_for(body_.inputs[k].shape, largest(demands_[k]));
        again = true;
      }
    }
    for (int k = 0; k < loop_.state; ++k)
      if (!made_.homes[k] && changes_[k]) throw obstacle{"it has variables that do not belong to its grid"};
    return std::move(made_);
  }

private:
  [[nodiscard]] std::size_t place(int node) const { return body_.inputs.size() + node; }

  static const reading& largest(const std::vector<reading>& all) {
    return *std::ranges::max_element(all, {}, [](const reading& each) { return each.cells.size(); });
  }

  void find_what_changes() {
    std::fill_n(changes_.begin(), loop_.state, true);
    for (const int k : loop_.logs) changes_[k] = false;
    const std::vector<int> sliced = sliced_state(loop_);
    for (int id = 0; id < body_.size(); ++id)
      changes_[place(id)] = std::ranges::count(loop_.logs, sliced[place(id)]) == 0 &&
                            std::ranges::any_of(body_.operands_of(id), [&](const operand& each) {
                              return each.is_array() && changes_[body_.place_of(each)];
                            });
  }

  /// All of a value with as many axes as the grid, from its lowest cell on.
  [[nodiscard]] std::optional<reading> in_the_corner(const ir::layout* shape) const {
    const std::vector<int> axes = long_axes(shape);
    if (axes.size() != grid_axes_.size()) return std::nullopt;
    reading whole{{{}, {1, 1, 1}}};
    for (std::size_t k = 0; k < axes.size(); ++k) {
      whole.cells.high[grid_axes_[k]] = shape->shape[axes[k]];
      whole.strides[grid_axes_[k]] = shape->strides[axes[k]];
    }
    return whole;
  }

  /// The largest state array, grown to hold those that are staggered against it or padded.
  void find_grid() {
    const ir::layout* main = nullptr;
    for (int k = 0; k < loop_.state; ++k)
      if (changes_[k] && (main == nullptr || body_.inputs[k].shape->size > main->size)) main = body_.inputs[k].shape;
    if (main == nullptr) throw obstacle{"no iteration depends on the one before"};
    const std::size_t rank = long_axes(main).size();
    if (rank == 0 || rank > grid_rank) throw obstacle{"its arrays do not have 1, 2 or 3 dimensions"};
    grid_axes_ = rank == 1 ? std::vector{x_axis} : rank == 2 ? std::vector{z_axis, x_axis} : std::vector{0, 1, 2};

    box& grid = made_.grid;
    grid = in_the_corner(main)->cells;
    box bound = grid;
    for (std::int64_t& high : bound.high) high += std::int64_t{2} * widest_radius;
    if (std::ranges::max(bound.high) > 1 << 30) throw obstacle{"an axis has over 2^30 elements"};
    for (std::size_t value = 0; value < values_; ++value) {
      const ir::layout* const shape =
          value < body_.inputs.size() ? body_.inputs[value].shape : body_.nodes[value - body_.inputs.size()].shape;
      const std::optional<reading> whole = changes_[value] && shape != nullptr ? in_the_corner(shape) : std::nullopt;
      if (!whole || !bound.contains(whole->cells) ||
          (value >= place(0) && is_pad(body_, static_cast<int>(value - place(0)))))
        continue;
      for (int axis = 0; axis < grid_rank; ++axis) grid.high[axis] = std::max(grid.high[axis], whole->cells.high[axis]);
    }
    for (int k = 0; k < loop_.state; ++k) {
      const std::optional<reading> whole = changes_[k] ? in_the_corner(body_.inputs[k].shape) : std::nullopt;
      if (whole && grid.contains(whole->cells) && (whole->cells.fills_most_of(grid) || body_.inputs[k].shape == main))
        made_.homes[k] = whole;
    }
  }

  /// Where the first slice of a changing array lies that goes into `content`, index by index of that slice.
  [[nodiscard]] position origin_of(operand content) const {
    const auto changes = [&](const operand& each) { return each.is_array() && changes_[body_.place_of(each)]; };
    if (!changes(content)) return {{{}, {1, 1, 1}}, {}};
    while (content.from == source::node && is_elementwise(body_.nodes[content.id].code) &&
           !is_pieced(body_.nodes[content.id].code) && content.view == ir::view{body_.nodes[content.id].shape})
      content = *std::ranges::find_if(body_.operands_of(content.id), changes);
    const ir::layout* const shape = body_.value_of(content).shape;
    const std::optional<reading> whole = in_the_corner(shape);
    if (!whole || !made_.grid.contains(whole->cells) || content.view.moves()) throw obstacle{moving_write};
    const slab part = slab_of(content.view, shape);
    const position in_value = locate(*whole, shape);
    position found{whole->cells, {}};
    for (int axis = 0; axis < shape->rank(); ++axis)
      if (const int along = in_value.indices[axis].along; along >= 0) {
        found.cells.low[along] = part.starts[axis];
        found.cells.high[along] = part.starts[axis] + part.extents[axis];
      }
    for (const int axis : part.axes) found.indices.push_back({axis < 0 ? -1 : in_value.indices[axis].along, 0});
    return found;
  }

  void add_entries(int log) {
    for (operand version = body_.outputs[log]; version.from == source::node;) {
      const operand &target = body_.operands_of(version.id)[0], &content = body_.operands_of(version.id)[1];
      const position at = origin_of(content);
      if (at.cells.size() != target.view.layout->size) throw obstacle{moving_write};
      const reading read = content.from == source::scalar ? reading{} : at.through(content.view);
      made_.entries.push_back({log, {content, read}, at.through(target.view), target.view.moved_by});
      version = target;
    }
  }

  /// As near as the grid allows to where `read` finds each element in its own cell.
  [[nodiscard]] reading home_for(const ir::layout* shape, const reading& read) const {
    const position at = locate(read, shape);
    const std::vector<int> axes = long_axes(shape);
    reading home{{read.cells.low, read.cells.low}};
    for (std::int64_t& high : home.cells.high) ++high;
    for (std::size_t k = 0; k < axes.size(); ++k) {
      const auto [found, first] = at.indices[axes[k]];
      const int along = found < 0 && axes.size() == grid_axes_.size() ? grid_axes_[k] : found;
      const std::int64_t extent = shape->shape[axes[k]];
      if (along < 0 || home.strides[along] != 0 || extent > made_.grid.high[along])
        throw obstacle{"it has arrays that do not fit on one grid"};
      home.cells.low[along] =
          std::clamp<std::int64_t>(read.cells.low[along] - first, 0, made_.grid.high[along] - extent);
      home.cells.high[along] = home.cells.low[along] + extent;
      home.strides[along] = shape->strides[axes[k]];
    }
    return home;
  }

  /// A copy is no work to repeat, and the edges of the grid have few cells to repeat it in.
  [[nodiscard]] bool is_worth_a_field(int id) const {
    const ir::node& node = body_.nodes[id];
    const operand& first = body_.operands_of(id)[0];
    const auto is_large = [&](const reading& each) { return 4 * each.cells.size() > made_.grid.size(); };
    const reading& main = largest(demands_[place(id)]);
    if (!changes_[place(id)] || !is_large(main) || is_pad(body_, id) ||
        (node.code == op::cast && first.type == node.type))
      return false;
    const bool sets_an_edge = node.code == op::write && 2 * first.view.layout->size <= node.shape->size;
    return std::ranges::any_of(demands_[place(id)], [&](const reading& each) {
      return !main.extends_to(each) && (!sets_an_edge || is_large(each));
    });
  }

  void spread_demands() {
    demands_.assign(values_, {});
    std::vector<bool> rolled(values_);
    int budget = most_uses;
    const auto demand = [&](const use& each) {
      if (--budget < 0) throw obstacle{too_large};
      if (!each.of.is_array()) return;
      if (each.of.view.moves() && (each.of.from == source::node || each.of.id < loop_.state))
        throw obstacle{"it reads a slice that moves from iteration to iteration"};
      std::vector<reading>& known = demands_[body_.place_of(each.of)];
      if (std::ranges::find(known, each.read) == known.end()) known.push_back(each.read);
      if (each.rolled_by) rolled[body_.place_of(each.of)] = true;
    };
    for (int k = 0; k < loop_.state; ++k)
      if (const std::optional<reading>& home = made_.homes[k]) demand({body_.outputs[k], *home});
    for (const log_entry& each : made_.entries) demand(each.content);
    for (int id = body_.size() - 1; id >= 0; --id) {
      std::vector<reading>& wanted = demands_[place(id)];
      std::optional<reading>& home = made_.homes[place(id)];
      home.reset();
      if (wanted.empty()) continue;
      if (rolled[place(id)] || is_worth_a_field(id))
        wanted = {home.emplace(home_for(body_.nodes[id].shape, largest(wanted)))};
      for (const reading& read : wanted) std::ranges::for_each(uses_of(body_, id, read, made_.grid), demand);
    }
  }

  const ir::loop& loop_;
  const ir::graph& body_;
  std::size_t values_;
  std::vector<bool> changes_;  ///< whether it depends on the state; a log does not count
  std::vector<std::vector<reading>> demands_;
  std::vector<int> grid_axes_;
  placement made_;
};

}  // namespace

placement place(const ir::loop& loop) {
  for (int id = 0; id < loop.body.size(); ++id) {
    const ir::node& each = loop.body.nodes[id];
    if (is_reduction(each.code)) throw obstacle{"it has a reduction"};
    if (each.code == op::routine) throw obstacle{"it has a scan, a sort, a scatter or a call of a library"};
    if (each.code == op::loop) throw obstacle{"it has an inner loop"};
    if (each.code == op::check || (is_lookup(each.code) && !is_short_shift(loop.body, id)))
      throw obstacle{"it indexes by an array, or rolls or pads far"};
  }
  return placer{loop}.run();
}

}  // namespace lockstep::compiler::stencil
