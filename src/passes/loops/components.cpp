#include "passes/loops/components.hpp"

#include "ir/graph/expansion.hpp"
#include "ir/graph/shift.hpp"
#include "passes/loops/loop_site.hpp"
#include "passes/loops/loop_space.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

// Compile time grows faster than the body.
constexpr int most_components = 32, most_instructions = 6000;

/// The operation that joins two halves of a reduction's tree, if one gives the same bits.
std::optional<op> step_of(const ir::node& reduction) {
  if (reduction.code != op::sum && ir::is_complex(reduction.type)) return std::nullopt;
  switch (reduction.code) {
    case op::sum: return op::add;
    case op::prod: return ir::is_float(reduction.type) ? op::multiply_significand : op::multiply;
    case op::min: return op::minimum;
    case op::max: return op::maximum;
    case op::all_bits: return op::bitwise_and;
    case op::any_bits: return op::bitwise_or;
    case op::odd_bits: return op::bitwise_xor;
    default: return std::nullopt;
  }
}

/// Calls `join(left, right)` for each node of a reduction's tree, from the leaves up. A node takes its left half's
/// place.
template <class Join>
void for_each_join(std::size_t leaves, Join join) {
  for (std::size_t half = 1; half < leaves; half *= 2)
    for (std::size_t k = 0; k + half < leaves; k += 2 * half) join(k, k + half);
}

/// For each state variable: whether the body writes slices of it that move, as it does of a history.
std::vector<bool> histories_of(const ir::loop& loop) {
  const std::vector<int> sliced = sliced_state(loop);
  std::vector<bool> is_history(loop.state);
  for (int id = 0; id < loop.body.size(); ++id)
    if (const int state = sliced[loop.body.place_of(id)]; state >= 0 && loop.body.operands_of(id)[0].view.moves())
      is_history[state] = true;
  return is_history;
}

class splitter {
public:
  splitter(const ir::loop& loop, std::int64_t longest) : loop_(loop), from_(loop.body), longest_(longest) {}

  std::optional<rewritten_loop> run() && {
    std::int64_t instructions = 0;
    for (int id = 0; id < from_.size(); ++id) {
      if (!can_split(id)) return std::nullopt;
      instructions += count_of(from_.space_of(id)) * std::max(ir::cost_of(from_, id), 1);
    }
    if (instructions > most_instructions) return std::nullopt;
    std::vector<state_part> parts;
    const std::vector<bool> is_history = histories_of(loop_);
    for (int k = 0; k < std::ssize(from_.inputs); ++k) {
      const auto [type, shape] = from_.inputs[k];
      value& input = values_.emplace_back(value{k >= loop_.state || is_history[k], {}});
      if (!input.is_whole && !has_few_components(shape)) return std::nullopt;
      for (const ir::view& each : input.is_whole ? std::vector{ir::view{shape}} : components_of({shape})) {
        input.components.push_back(body_.whole(source::input, body_.add_input({type, each.layout->dense})));
        if (k < loop_.state) parts.push_back({k, each});
      }
    }
    for (int id = 0; id < from_.size() && !failed_; ++id) {
      const op code = from_.nodes[id].code;
      values_.push_back(code == op::write ? written(id) : is_reduction(code) ? reduced(id) : computed(id));
    }
    for (int k = 0; k < loop_.state && !failed_; ++k) {
      const value& next = value_of(from_.outputs[k]);
      require(next.is_whole == is_history[k]);
      body_.outputs.insert(body_.outputs.end(), next.components.begin(), next.components.end());
    }
    if (failed_) return std::nullopt;
    return rewritten_loop{with_body(loop_, std::move(body_)), std::move(parts)};
  }

private:
  struct value {
    bool is_whole;  ///< a history and what the loop does not change stay as they are, and are read with gaps
    std::vector<operand> components;
  };

  void require(bool holds) { failed_ = failed_ || !holds; }
  [[nodiscard]] bool is_short(std::int64_t extent) const { return extent <= longest_; }
  [[nodiscard]] const value& value_of(const operand& array) const { return values_[from_.place_of(array)]; }

  [[nodiscard]] std::int64_t count_of(const ir::layout* shape) const {
    std::int64_t count = 1;
    for (const std::int64_t extent : shape->shape) count *= is_short(extent) ? extent : 1;
    return count;
  }
  [[nodiscard]] bool has_few_components(const ir::layout* shape) const {
    return shape->size > 0 && count_of(shape) <= most_components;
  }

  /// All of a check is made, whatever part of it is read, so it stays in one piece.
  [[nodiscard]] bool can_split(int id) const {
    const ir::node& node = from_.nodes[id];
    if (has_results(node.code) || node.code == op::result || !has_few_components(from_.space_of(id))) return false;
    const ir::layout* const space = from_.space_of(id);
    for (int axis = 0; axis < space->rank() && is_reduction(node.code); ++axis)
      if ((node.attributes.reduced_axes >> axis & 1) != 0 && !is_short(space->shape[axis])) return false;
    if (node.code == op::check) return count_of(space) == 1;
    return !is_reduction(node.code) || step_of(node);
  }

  /// In the C order of the short axes.
  [[nodiscard]] std::vector<ir::view> components_of(const ir::view& all) const {
    ir::axis_list rest;
    for (const ir::axis each : all.layout->axes())
      if (!is_short(each.extent)) rest.push_back(each);
    std::vector<ir::view> views{{ir::intern(rest), all.offset, all.moved_by}};
    for (const ir::axis each : all.layout->axes()) {
      if (!is_short(each.extent)) continue;
      for (const ir::view& outer : std::exchange(views, {}))
        for (std::int64_t k = 0; k < each.extent; ++k)
          views.push_back({outer.layout, outer.offset + k * each.stride, outer.moved_by});
    }
    return views;
  }

  /// Which component of an array a view lies in, and how it runs through that.
  std::pair<std::size_t, ir::view> locate(const operand& array, const ir::view& view) {
    if (value_of(array).is_whole) return {0, view};
    // Two views of the array's shape, which give each element its component's number and its place there.
    ir::axis_list numbers = from_.value_of(array).shape->axes(), places = numbers;
    std::int64_t count = 1, size = 1;
    for (int axis = numbers.size() - 1; axis >= 0; --axis) {
      const bool counts = is_short(numbers[axis].extent);
      numbers[axis].stride = counts ? count : 0;
      places[axis].stride = counts ? 0 : size;
      (counts ? count : size) *= numbers[axis].extent;
    }
    const auto number = ir::compose(view, {ir::intern(numbers)}), place = ir::compose(view, {ir::intern(places)});
    if (number && place && number->layout->low == number->layout->high) return {number->offset, *place};
    require(false);
    return {0, view};
  }

  /// For each of the `count` components of the shape that a node works over: what it reads there.
  std::vector<operand> reads_of(const operand& whole, std::size_t count) {
    std::vector<operand> reads(count, whole);
    if (whole.from == source::scalar) return reads;
    const std::vector<ir::view> views = components_of(whole.view);
    for (std::size_t k = 0; k < count; ++k) {
      reads[k].view = views[k];
      if (!whole.is_array()) continue;
      const auto [number, view] = locate(whole, views[k]);
      reads[k] = value_of(whole).components[number];
      reads[k].view = view;
    }
    return reads;
  }

  value computed(int id) {
    ir::node node = from_.nodes[id];
    const std::vector<ir::view> own = components_of({node.shape});
    std::vector<std::vector<operand>> operands(own.size());
    for (const operand& each : from_.operands_of(id))
      for (std::size_t k = 0; const operand& read : reads_of(each, own.size())) operands[k++].push_back(read);
    node.shape = own[0].layout->dense;
    const bool has_split_table = is_lookup(node.code) && !value_of(from_.operands_of(id)[0]).is_whole;
    value made{false, {}};
    for (std::size_t k = 0; k < own.size(); ++k) {
      if (has_split_table) shift_component(id, k, node, operands[k][0]);
      made.components.push_back(body_.whole(source::node, body_.append(node, operands[k])));
    }
    return made;
  }

  /// Fits a lookup and its table to component `k`. Only a shift along long axes is known to stay within a component.
  void shift_component(int id, std::size_t k, ir::node& node, operand& table) {
    const std::optional<ir::translation> shift = ir::translation_of(from_, id);
    require(shift.has_value());
    if (!shift) return;
    const shape& extents = shift->array.layout->shape;
    std::vector<int> axes;
    for (const int axis : shift->axes) {
      require(!is_short(extents[axis]));
      const auto is_long = [&](std::int64_t extent) { return !is_short(extent); };
      axes.push_back(static_cast<int>(std::count_if(extents.begin(), extents.begin() + axis, is_long)));
    }
    if (failed_) return;
    const ir::view component = locate(from_.operands_of(id)[0], components_of(shift->array)[k]).second;
    const ir::shift_layouts layouts = ir::layouts_for_shift(component.layout, axes, node.shape);
    table.view = {layouts.origins, component.offset, component.moved_by};
    node.attributes.shifted_axes = layouts.shifted_axes;
  }

  value written(int id) {
    const operand& target = from_.operands_of(id)[0];
    const std::vector<ir::view> slices = components_of(target.view);
    const std::vector<operand> contents = reads_of(from_.operands_of(id)[1], slices.size());
    value made = value_of(target);
    for (std::size_t k = 0; k < slices.size(); ++k) {
      const auto [number, slice] = locate(target, slices[k]);
      operand& component = made.components[number];
      const ir::layout* const shape = component.view.layout;
      component.view = slice;
      component = slice.is_whole(shape)
                      ? body_.compute(op::cast, {target.type, shape}, {&contents[k], 1})
                      : body_.compute(op::write, {target.type, shape}, std::array{component, contents[k]});
    }
    return made;
  }

  value reduced(int id) {
    const ir::node& node = from_.nodes[id];
    ir::axis_list results = from_.space_of(id)->axes();
    std::int64_t count = 1;
    for (int axis = results.size() - 1; axis >= 0; --axis) {
      const bool kept = is_short(results[axis].extent) && (node.attributes.reduced_axes >> axis & 1) == 0;
      results[axis].stride = kept ? count : 0;
      if (kept) count *= results[axis].extent;
    }
    const std::vector<ir::view> result_of = components_of({ir::intern(results)});
    const auto leaves_of = [&](const operand& whole) {
      std::vector<std::vector<operand>> leaves(count);
      for (std::size_t k = 0; const operand& read : reads_of(whole, result_of.size()))
        leaves[result_of[k++].offset].push_back(read);
      return leaves;
    };
    const std::span<const operand> in = from_.operands_of(id);
    const std::vector<std::vector<operand>> leaves = leaves_of(in[0]), last_leaves = leaves_of(in.back());

    const ir::layout* const shape = result_of[0].layout->dense;
    const bool is_scaled = step_of(node) == op::multiply_significand;
    value made{false, {}};
    for (std::int64_t k = 0; k < count; ++k)
      made.components.push_back(is_scaled ? scaled_product_of(leaves[k], last_leaves[k], shape)
                                          : tree_of(step_of(node).value(), leaves[k], shape));
    return made;
  }

  operand join(op code, dtype type, const ir::layout* shape, const operand& a, const operand& b) {
    return body_.compute(code, {type, shape}, std::array{a, b});
  }

  operand tree_of(op step, std::vector<operand> leaves, const ir::layout* shape) {
    const dtype type = leaves[0].type;
    if (leaves.size() == 1) return body_.compute(op::cast, {type, shape}, leaves);
    for_each_join(leaves.size(), [&](std::size_t left, std::size_t right) {
      leaves[left] = join(step, type, shape, leaves[left], leaves[right]);
    });
    return leaves[0];
  }

  operand scaled_product_of(std::vector<operand> factors, std::vector<operand> scales, const ir::layout* shape) {
    const dtype type = factors[0].type, scale_type = scales[0].type;
    for_each_join(factors.size(), [&](std::size_t left, std::size_t right) {
      scales.push_back(join(op::multiply_scale, scale_type, shape, factors[left], factors[right]));
      factors[left] = join(op::multiply_significand, type, shape, factors[left], factors[right]);
    });
    return join(op::unscale, type, shape, factors[0], tree_of(op::add, std::move(scales), shape));
  }

  const ir::loop& loop_;
  const ir::graph& from_;
  std::int64_t longest_;
  ir::graph body_;
  std::vector<value> values_;  ///< the inputs, then the nodes
  bool failed_ = false;
};

/// The extents that might count components, longest first: the short ones of the loop's largest variable.
std::vector<std::int64_t> component_counts(const ir::loop& loop) {
  const std::vector<bool> is_history = histories_of(loop);
  const ir::layout* largest = ir::dense_layout(shape{});
  for (int k = 0; k < loop.state; ++k)
    if (!is_history[k] && loop.body.inputs[k].shape->size > largest->size) largest = loop.body.inputs[k].shape;
  std::vector<std::int64_t> counts;
  for (std::int64_t count = most_components; count > 1; --count)
    if (std::ranges::count(largest->shape, count) > 0) counts.push_back(count);
  return counts;
}

std::vector<operand> replace_by_components(loop_site& site) {
  constexpr int largest_vector = 9;  // a longer axis of a stencil is that of a thin grid
  std::string obstacle = "its largest array has no short axis";
  for (const std::int64_t count : component_counts(site.loop())) {
    if (count > largest_vector && site.is_stencil()) return {};
    const std::optional<rewritten_loop> split = splitter{site.loop(), count}.run();
    obstacle = "its components cannot be computed apart";
    if (!split) continue;
    std::optional<loop_division> division = site.into_kernels(split->loop);
    if (!division) division = site.into_stencils(split->loop);
    obstacle = site.obstacle();
    if (!division) continue;
    site.take_state(split->starts);
    return site.joined(split->starts, site.append(*division));
  }
  site.decline(obstacle);
  return {};
}

}  // namespace

bool split_components(computation& work, const pass_context& context) {
  return replace_loops(work, context, replace_by_components);
}

}  // namespace lockstep::compiler
