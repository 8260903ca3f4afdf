#include "passes/fusion/reads.hpp"

#include "ir/graph/shift.hpp"

#include <algorithm>
#include <tuple>

namespace lockstep::compiler {
namespace {

using ir::operand;
using ir::piecewise;
using ir::piecewise_view;
using read_list = std::optional<std::vector<operand_read>>;

/// Where a write goes along one axis of its array.
struct side {
  std::int64_t before, inside, after;  ///< elements
  std::int64_t content_stride;

  [[nodiscard]] bool is_whole() const { return before == 0 && after == 0; }
};

std::optional<std::vector<side>> box_of(const ir::graph& graph, int write) {
  const ir::view &target = graph.operands_of(write)[0].view, &content = graph.operands_of(write)[1].view;
  const ir::layout& array = *graph.nodes[write].shape;
  if (target.moves()) return std::nullopt;
  std::vector<side> box;
  for (const auto [extent, stride] : array.axes()) {
    const std::int64_t start = stride == 0 ? 0 : target.offset / stride % extent;
    box.push_back({start, 1, extent - start - 1, 0});
  }
  for (int k = 0; k < target.layout->rank(); ++k) {
    const std::int64_t extent = target.layout->shape[k], stride = target.layout->strides[k];
    if (extent == 1) continue;
    const auto along = std::ranges::find(array.strides, stride) - array.strides.begin();
    if (stride == 0 || along == array.rank()) return std::nullopt;
    side& found = box[along];
    if (found.inside > 1 || extent > 1 + found.after) return std::nullopt;
    found = {found.before, extent, found.after + 1 - extent,
             content.layout != nullptr ? content.layout->strides[k] : 0};
  }
  return box;
}

piecewise in_three_pieces(const side& along, ir::piece before, ir::piece inside, ir::piece after) {
  piecewise map;
  append(map, {along.before, before.first, before.step});
  append(map, {along.inside, inside.first, inside.step});
  append(map, {along.after, after.first, after.step});
  return map;
}

/// Of the sequence 0, 1, 2, ...: along how many axes each element of the array lies outside the box.
piecewise_view outside_of(const std::vector<side>& box) {
  ir::axis_list axes;
  std::vector<piecewise> maps;
  for (const side& along : box) {
    axes.push_back({2, 1});
    maps.push_back(in_three_pieces(along, {.first = 1}, {.first = 0}, {.first = 1}));
  }
  return make_piecewise_view(axes, 0, -1, std::move(maps));
}

/// The content, stretched over the whole array.
piecewise_view stretched(const ir::view& content, const std::vector<side>& box) {
  ir::axis_list axes;
  std::vector<piecewise> maps;
  for (const side& along : box) {
    axes.push_back({along.inside, along.content_stride});
    maps.push_back(in_three_pieces(along, {.first = 0}, {.step = 1}, {.first = along.inside - 1}));
  }
  return make_piecewise_view(axes, content.offset, content.moved_by, std::move(maps));
}

/// A write such as `u[0] = u[1]`, which copies whole layers within its array, is only another view of the old version.
std::optional<piecewise_view> as_view_of_old(const ir::graph& graph, int write, const std::vector<side>& box) {
  const operand &target = graph.operands_of(write)[0], &content = graph.operands_of(write)[1];
  if (content.from != target.from || content.id != target.id || content.view.moves()) return std::nullopt;
  const ir::axis_list axes = graph.nodes[write].shape->axes();
  const auto along = static_cast<int>(std::ranges::find(box, false, &side::is_whole) - box.begin());
  if (along == axes.size()) return std::nullopt;
  for (int k = 0; k < axes.size(); ++k)
    if (k != along && (!box[k].is_whole() || box[k].content_stride != axes[k].stride)) return std::nullopt;

  const auto [extent, stride] = axes[along];
  const side& layers = box[along];
  const ir::piece copied{layers.inside, content.view.offset / stride, layers.content_stride / stride};
  if (content.view.offset % stride != 0 || layers.content_stride % stride != 0 ||
      std::max(copied.first, copied.last()) >= extent)
    return std::nullopt;
  std::vector<piecewise> maps(axes.size());
  maps[along] = in_three_pieces(layers, {.step = 1}, copied, {.first = layers.before + layers.inside, .step = 1});
  return make_piecewise_view(axes, 0, -1, std::move(maps));
}

piecewise_view as_view(const ir::translation& shift, const ir::node& node) {
  const ir::axis_list axes = shift.array.layout->axes();
  std::vector<piecewise> maps(axes.size());
  for (const int k : shift.axes) {
    const std::int64_t extent = axes[k].extent, first = -shift.amounts[k], end = first + node.shape->shape[k];
    const auto element_at = [&](std::int64_t position) {
      return extent == 1 ? 0 : ir::apply_boundary(node.attributes.boundary, position, extent);
    };
    const std::int64_t seams[] = {first, std::clamp<std::int64_t>(0, first, end), std::clamp(extent, first, end), end};
    for (int part = 0; part < 3; ++part) {
      const std::int64_t start = seams[part], length = seams[part + 1] - start;
      append(maps[k], {length, element_at(start), length > 1 ? element_at(start + 1) - element_at(start) : 1});
    }
  }
  return make_piecewise_view(axes, shift.array.offset, shift.array.moved_by, std::move(maps));
}

/// Whether the view stays within the value, and runs along the axes of one that may have to be computed.
bool lies_within(const ir::view& view, const operand& of, const ir::layout* shape) {
  if (view.moves() || view.offset + view.layout->low < 0 || view.offset + view.layout->high >= shape->size)
    return false;
  ir::axis_list with_gaps = shape->axes();
  for (int k = 0; k < with_gaps.size(); ++k) with_gaps[k].stride *= with_gaps.size() - k;
  return of.from == ir::source::input || ir::compose(view, ir::view{ir::intern(with_gaps)});
}

/// Carries the one piece that matters on over its whole axis, where the array is large enough. In `a[1:] += b`, the
/// content then reads `a` as the old version does.
void straighten(operand_read& read, const ir::layout* shape) {
  for (int k = static_cast<int>(read.matters.size()) - 1; k >= 0 && !read.at.is_plain(); --k) {
    const piecewise& map = read.at.maps[k];
    const std::int64_t length = ir::length_of(map), begin = read.matters[k].begin;
    const std::int64_t end = std::min(read.matters[k].end, length);
    if (begin >= end || ir::rest_of_piece(map, begin).length < end - begin) continue;
    const ir::piece kept = ir::rest_of_piece(map, begin);
    std::vector<piecewise> maps = read.at.maps;
    maps[k] = {{length, kept.first - begin * kept.step, kept.step}};
    piecewise_view straight =
        make_piecewise_view(read.at.view.layout->axes(), read.at.view.offset, read.at.view.moved_by, std::move(maps));
    if (lies_within(straight.view, read.operand(), shape)) read.at = std::move(straight);
  }
}

/// Collects what some elements of a node read.
class read_collector {
public:
  read_collector(const ir::graph& graph, const operand_read& elements)
      : graph_(graph), at_(elements.at), matters_(elements.matters) {}

  /// Of an operand of which all elements of the node read `all`.
  void add(const operand& of, const piecewise_view& all) {
    operand_read& added = reads_.emplace_back(of);
    if (of.from == ir::source::scalar) return;
    std::optional<piecewise_view> composed = compose(at_, all);
    has_failed_ = has_failed_ || !composed;
    if (!composed) return;
    added.at = *std::move(composed);
    if (!of.is_array() || added.at.is_plain()) return;
    added.matters = matters_;
    straighten(added, graph_.value_of(of).shape);
    // Equal reads must compare equal.
    for (int k = 0; k < std::ssize(added.matters); ++k)
      if (added.at.is_plain() || added.at.maps[k].empty()) added.matters[k] = {};
    if (std::ranges::all_of(added.matters, [](interval each) { return each == interval{}; })) added.matters.clear();
  }

  /// An index must be a true one, wherever it is computed.
  void require_true_values() { matters_.clear(); }

  /// From now on, only those positions matter at which this view of 0, 1, 2, ... can be 0.
  void keep_to_zeros_of(const piecewise_view& outside) {
    matters_.resize(outside.view.layout->rank());
    for (int k = 0; k < std::ssize(outside.maps); ++k) {
      if (outside.maps[k].empty()) continue;
      interval zeros{matters_[k].end, 0};
      std::int64_t start = 0;
      for (const ir::piece& each : outside.maps[k]) {
        if (std::min(each.first, each.last()) == 0) zeros = {std::min(zeros.begin, start), start + each.length};
        start += each.length;
      }
      matters_[k] = {std::max(matters_[k].begin, zeros.begin), std::min(matters_[k].end, zeros.end)};
    }
  }

  [[nodiscard]] read_list result() && { return has_failed_ ? std::nullopt : read_list{std::move(reads_)}; }

private:
  const ir::graph& graph_;
  const piecewise_view& at_;
  std::vector<interval> matters_;
  std::vector<operand_read> reads_;
  bool has_failed_ = false;
};

read_list reads_of_write(const ir::graph& graph, const operand_read& elements) {
  const operand &old = graph.operands_of(elements.id)[0], &content = graph.operands_of(elements.id)[1];
  const std::vector<side> box = box_of(graph, elements.id).value();
  read_collector reads{graph, elements};
  if (const std::optional<piecewise_view> all = as_view_of_old(graph, elements.id, box)) {
    reads.add(old, *all);
    return std::move(reads).result();
  }
  const piecewise_view all_outside = outside_of(box);
  const std::optional<piecewise_view> outside = compose(elements.at, all_outside);
  if (!outside) return std::nullopt;
  const bool takes_old = outside->view.offset + outside->view.layout->high > 0;
  const bool takes_content = outside->view.offset + outside->view.layout->low == 0;
  if (takes_old && takes_content) reads.add({ir::source::index, int32}, all_outside);
  if (takes_old) reads.add(old, {{graph.nodes[elements.id].shape}});
  reads.keep_to_zeros_of(*outside);
  if (takes_content) reads.add(content, stretched(content.view, box));
  return std::move(reads).result();
}

}  // namespace

bool operator<(const operand_read& a, const operand_read& b) {
  const auto fields = [](const operand_read& each) {
    const ir::view& view = each.at.view;
    return std::tie(each.from, each.id, each.type, view.layout, view.offset, view.moved_by, each.at.maps, each.matters);
  };
  return fields(a) < fields(b);
}

bool has_table(const ir::graph& graph, int id) {
  return is_lookup(graph.nodes[id].code) && !ir::translation_of(graph, id);
}

bool writes_a_box(const ir::graph& graph, int id) { return box_of(graph, id).has_value(); }

read_list reads_for(const ir::graph& graph, const operand_read& elements) {
  const ir::node& node = graph.nodes[elements.id];
  if (node.code == ir::op::write) return reads_of_write(graph, elements);
  const std::span<const operand> operands = graph.operands_of(elements.id);
  read_collector reads{graph, elements};
  if (const std::optional<ir::translation> shift = ir::translation_of(graph, elements.id)) {
    reads.add(operands[0], as_view(*shift, node));
    return std::move(reads).result();
  }
  if (!is_pointwise(node.code)) reads.require_true_values();
  for (const operand& each : operands) reads.add(each, {each.view});
  return std::move(reads).result();
}

std::span<const operand> elementwise_operands(const ir::graph& graph, int id) {
  const std::span<const operand> operands = graph.operands_of(id);
  switch (graph.nodes[id].code) {
    case ir::op::write: return operands.subspan(1);
    case ir::op::routine:
    case ir::op::result: return {};
    // A time loop takes its state from memory, so that its first part is the same kernel as the later ones.
    case ir::op::loop: return operands.subspan(1, graph.loop_of(id).conditional ? graph.loop_of(id).state : 0);
    default: return operands;
  }
}

operand_read all_of(const ir::graph& graph, int id, const ir::layout* space) {
  return operand{ir::source::node, graph.nodes[id].type, id, {space}};
}

std::vector<operand_read> reads_of_member(const ir::graph& graph, int id, const ir::layout* space) {
  std::vector<operand_read> reads;
  for (operand each : elementwise_operands(graph, id)) {
    if (each.from != ir::source::scalar && space != graph.space_of(id))
      each.view = ir::compose(ir::view{space}, each.view).value();
    reads.emplace_back(each);
  }
  return reads;
}

std::optional<std::uint32_t> reduced_axes_of(const ir::graph& graph, int id, const ir::layout* space) {
  if (!is_reduction(graph.nodes[id].code)) return std::nullopt;
  const auto all = static_cast<std::uint32_t>((std::uint64_t{1} << space->rank()) - 1);
  return graph.nodes[id].shape->size == 1 ? all : graph.nodes[id].attributes.reduced_axes;
}

}  // namespace lockstep::compiler
