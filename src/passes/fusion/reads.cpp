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

/// Appends what the elements `at` of a node read of an operand, of which all elements read `all`.
bool add_read(std::vector<operand_read>& reads, const operand& of, const piecewise_view& at,
              const piecewise_view& all) {
  operand_read& added = reads.emplace_back(of);
  if (of.from == ir::source::scalar) return true;
  std::optional<piecewise_view> composed = compose(at, all);
  if (composed) added.at = *std::move(composed);
  return composed.has_value();
}

read_list one_read(const operand& of, const piecewise_view& at, const piecewise_view& all) {
  std::vector<operand_read> reads;
  return add_read(reads, of, at, all) ? read_list{std::move(reads)} : std::nullopt;
}

read_list reads_of_write(const ir::graph& graph, int id, const piecewise_view& at) {
  const operand &old = graph.operands_of(id)[0], &content = graph.operands_of(id)[1];
  const std::vector<side> box = box_of(graph, id).value();
  if (const std::optional<piecewise_view> all = as_view_of_old(graph, id, box)) return one_read(old, at, *all);

  std::vector<operand_read> reads;
  if (!add_read(reads, {ir::source::index, int32}, at, outside_of(box))) return std::nullopt;
  const ir::view outside = reads[0].at.view;
  const piecewise_view whole{{graph.nodes[id].shape}}, filling = stretched(content.view, box);
  if (outside.offset + outside.layout->low > 0) return one_read(old, at, whole);
  if (outside.offset + outside.layout->high == 0) return one_read(content, at, filling);
  if (!add_read(reads, old, at, whole) || !add_read(reads, content, at, filling)) return std::nullopt;
  return reads;
}

}  // namespace

bool operator<(const operand_read& a, const operand_read& b) {
  const auto fields = [](const operand_read& each) {
    const ir::view& view = each.at.view;
    return std::tie(each.from, each.id, each.type, view.layout, view.offset, view.moved_by, each.at.maps);
  };
  return fields(a) < fields(b);
}

bool has_table(const ir::graph& graph, int id) {
  return is_lookup(graph.nodes[id].code) && !ir::translation_of(graph, id);
}

bool writes_a_box(const ir::graph& graph, int id) { return box_of(graph, id).has_value(); }

read_list reads_for(const ir::graph& graph, int id, const piecewise_view& at) {
  const std::span<const operand> operands = graph.operands_of(id);
  if (graph.nodes[id].code == ir::op::write) return reads_of_write(graph, id, at);
  if (const std::optional<ir::translation> shift = ir::translation_of(graph, id))
    return one_read(operands[0], at, as_view(*shift, graph.nodes[id]));
  std::vector<operand_read> reads;
  reads.reserve(operands.size());
  for (const operand& each : operands)
    if (!add_read(reads, each, at, {each.view})) return std::nullopt;
  return reads;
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
