#include "backends/reference/interpreter.hpp"

#include "backends/reference/interpreter_blocks.hpp"
#include "ir/reduction.hpp"
#include "ir/walk.hpp"
#include "runtime/counters.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace lockstep::reference {
namespace {

using ir::op;
using ir::operand;
using ir::source;
using value = std::shared_ptr<runtime::memory>;

/// The elements of an operand, in C order.
struct reader {
  source from;
  dtype type;
  const std::byte* origin;  ///< for an array or a scalar
  std::int64_t start;       ///< for an index
  ir::axis_list axes;

  [[nodiscard]] ir::stretch stretch(std::int64_t first, std::int64_t count) const {
    return {{axes.begin(), axes.end()}, first, count};
  }

  /// One part of `count` elements from position `first`, in `room` unless they lie side by side already.
  const std::byte* read(int part, std::int64_t first, int count, block& room) const {
    const int bytes = ir::bytes_of(ir::part_type(type));
    if (from == source::index) {
      ir::number(room.bytes, start, 1, bytes, stretch(first, count));
      return room.bytes;
    }
    if (axes.size() == 1 && axes[0].stride == 1) return origin + first * bytes;
    ir::gather(room.bytes, origin + part * bytes, bytes, stretch(first, count));
    return room.bytes;
  }
};

/// Strides in parts rather than elements, with at least one axis.
ir::axis_list in_parts(const ir::axis_list& axes, dtype type) {
  ir::axis_list result = ir::collapse(axes);
  if (result.size() == 0) result.push_back({1, 1});
  for (ir::axis& each : result) each.stride *= ir::part_count(type);
  return result;
}

/// The reduced axes last, so that each result's elements are consecutive.
ir::axis_list reduced_last(const ir::axis_list& axes, std::uint32_t reduced) {
  ir::axis_list result;
  for (const unsigned pass : {0U, 1U})
    for (int k = 0; k < axes.size(); ++k)
      if ((reduced >> k & 1U) == pass) result.push_back(axes[k]);
  return result;
}

void store_part(std::byte* to, dtype type, int part, std::int64_t first, const std::byte* from, std::int64_t count) {
  const int bytes = ir::bytes_of(ir::part_type(type));
  const ir::axis row{first + count, ir::part_count(type)};
  ir::scatter(to + part * bytes, from, bytes, {{&row, 1}, first, count});
}

class interpreter {
public:
  /// `active` marks the elements that the enclosing conditional loop still runs, or is null.
  interpreter(runtime::device& host, math_mode mode, const ir::graph& graph, values inputs, std::span<const ir::word> scalars,
              const std::byte* active)
      : host_(host), mode_(mode), graph_(graph), inputs_(std::move(inputs)), scalars_(scalars), active_(active) {}

  values run(std::span<const operand> wanted) {
    int count = 0;
    for (const operand& each : wanted)
      if (each.from == source::node) count = std::max(count, each.id + 1);
    const std::vector<bool> needed = graph_.needed_for(wanted, count);
    nodes_.assign(graph_.size(), nullptr);
    uses_.assign(graph_.size(), 0);
    count_uses(wanted, 1);
    for (int id = 0; id < count; ++id)
      if (needed[id]) count_uses(graph_.operands_of(id), 1);

    for (int id = 0; id < count; ++id) {
      const op code = graph_.nodes[id].code;
      if (!needed[id] || code == op::result) continue;
      runtime::count(runtime::counter::operations_interpreted);
      if (code == op::loop)
        run_loop(id);
      else if (code == op::routine)
        run_routine(id);
      else
        nodes_[id] = compute(id);
      count_uses(graph_.operands_of(id), -1);
    }
    values results;
    for (const operand& each : wanted) results.push_back(value_of(each));
    return results;
  }

private:
  void count_uses(std::span<const operand> operands, int change) {
    for (const operand& each : operands)
      if (each.from == source::node && (uses_[each.id] += change) == 0) nodes_[each.id] = nullptr;
  }

  const value& value_of(const operand& array) const {
    return (array.from == source::node ? nodes_ : inputs_)[array.id];
  }

  reader reader_of(const operand& each, std::int64_t size, std::uint32_t reduced = 0) const {
    if (each.from == source::scalar) {
      reader repeated{each.from, each.type, reinterpret_cast<const std::byte*>(&scalars_[each.id]), 0, {}};
      repeated.axes.push_back({size, 0});
      return repeated;
    }
    const std::byte* const origin =
        each.is_array() ? value_of(each)->data() + each.view.offset * ir::bytes_of(each.type) : nullptr;
    return {each.from, each.type, origin, each.view.offset,
            in_parts(reduced_last(each.view.walk->axes(), reduced), each.type)};
  }

  /// Calls `take(first, count, results)` for each block of `code` applied to the node's operands.
  template <class Take>
  void evaluate(int id, const ir::program& code, std::uint32_t reduced, Take take) {
    thread_local block_evaluator evaluator;
    thread_local std::vector<block> rooms(6);
    const std::int64_t size = graph_.space_of(id)->size;
    readers_.clear();
    for (const operand& each : graph_.operands_of(id)) readers_.push_back(reader_of(each, size, reduced));
    for (std::int64_t first = 0; first < size; first += block_size) {
      const auto count = static_cast<int>(std::min<std::int64_t>(block_size, size - first));
      std::array<const std::byte*, 6> parameters{};
      int next = 0;
      for (const reader& each : readers_)
        for (int part = 0; part < ir::part_count(each.type); ++part, ++next)
          parameters[next] = each.read(part, first, count, rooms[next]);
      take(first, count, evaluator.run(code, parameters, count));
    }
  }

  value allocate(ir::value_type type) { return host_.allocate(type.bytes()); }

  value compute(int id) {
    switch (const op code = graph_.nodes[id].code) {
      case op::write: return write(id);
      case op::gather: return gather(id);
      case op::check: return check(id);
      default: return is_reduction(code) ? reduce(id) : map(id);
    }
  }

  value map(int id) {
    const ir::node& node = graph_.nodes[id];
    value result = allocate({node.type, node.shape});
    evaluate(id, ir::expand(graph_, id).body, 0, [&](std::int64_t first, int count, auto parts) {
      for (std::size_t k = 0; k < parts.size(); ++k)
        store_part(result->data(), node.type, static_cast<int>(k), first, parts[k], count);
    });
    return result;
  }

  /// A dense copy of an operand's elements.
  value densify(const operand& each, const ir::layout* shape) {
    if (each.is_array() && each.view.is_whole(graph_.value_of(each).shape)) return value_of(each);
    value result = allocate({each.type, shape});
    reader from = reader_of(each, shape->size);
    for (ir::axis& axis : from.axes) axis.stride /= ir::part_count(each.type);
    ir::gather(result->data(), from.origin, ir::bytes_of(each.type), from.stretch(0, shape->size));
    return result;
  }

  /// An operand's elements, which are integers, as int64.
  std::vector<std::int64_t> integers_of(const operand& each, const ir::layout* shape) {
    const value elements = densify(each, shape);
    return ir::with_type(each.type, [&]<class T>(T) {
      const T* const first = reinterpret_cast<const T*>(elements->data());
      return std::vector<std::int64_t>(first, first + shape->size);
    });
  }

  value gather(int id) {
    const ir::node& node = graph_.nodes[id];
    const operand& table = graph_.operands_of(id)[0];
    const std::vector<std::int64_t> offsets = integers_of(graph_.operands_of(id)[1], node.shape);
    std::vector<std::int64_t> origins(offsets.size());
    const ir::axis_list axes = in_parts(table.view.walk->axes(), bool_);
    ir::number(reinterpret_cast<std::byte*>(origins.data()), table.view.offset, 1, sizeof origins[0],
               {{axes.begin(), axes.end()}, 0, node.shape->size});
    value result = allocate({node.type, node.shape});
    const std::size_t bytes = itemsize(node.type);
    for (std::size_t i = 0; i < offsets.size(); ++i)
      std::memcpy(result->data() + i * bytes, value_of(table)->data() + (origins[i] + offsets[i]) * bytes, bytes);
    return result;
  }

  value check(int id) {
    const ir::layout* const shape = graph_.nodes[id].shape;
    const std::span<const operand> in = graph_.operands_of(id);
    value holds = densify(in[0], shape);
    for (std::int64_t i = 0; i < shape->size; ++i) {
      if (holds->data()[i] != std::byte{0} || (active_ != nullptr && active_[i] == std::byte{0})) continue;
      *ir::from_word<ir::fault_cell*>(scalars_[in[2].id]) = {1, integers_of(in[1], shape)[i]};
      break;
    }
    return holds;
  }

  /// Memory with the operand's whole value that may be changed: its own, if nothing else reads that.
  value writable(const operand& target) {
    value result = value_of(target);
    if (target.from == source::node && uses_[target.id] == 1 && result.use_count() == 2) return result;
    result = allocate(graph_.value_of(target));
    std::memcpy(result->data(), value_of(target)->data(), graph_.value_of(target).bytes());
    return result;
  }

  void run_routine(int id) {
    const ir::routine& routine = graph_.routine_of(id);
    const ir::prepared_routine prepared = ir::prepare(graph_, id, host_, mode_);
    std::vector<std::byte*> operands, places;
    for (const operand& each : graph_.operands_of(id))
      operands.push_back(value_of(each)->data() + each.view.offset * ir::bytes_of(each.type));
    values results;
    for (const ir::value_type each : routine.results) {
      results.push_back(routine.updates && results.empty() ? writable(graph_.operands_of(id)[0]) : allocate(each));
      places.push_back(results.back()->data());
    }
    const value scratch = prepared.scratch_bytes > 0 ? host_.allocate(prepared.scratch_bytes) : nullptr;
    prepared.run({operands, places, scratch ? scratch->data() : nullptr});
    host_.default_stream().synchronize();
    keep_results(id, results);
  }

  void keep_results(int id, const values& results) {
    for (int k = id + 1; k < graph_.size() && graph_.nodes[k].code == op::result; ++k)
      if (uses_[k] > 0) nodes_[k] = results[graph_.nodes[k].detail];
  }

  value write(int id) {
    const operand& target = graph_.operands_of(id)[0];
    const value content = densify(graph_.operands_of(id)[1], target.view.walk->dense);
    value result = writable(target);
    const ir::axis_list axes = in_parts(target.view.walk->axes(), bool_);
    const int bytes = ir::bytes_of(target.type);
    ir::scatter(result->data() + target.view.offset * bytes, content->data(), bytes,
                {{axes.begin(), axes.end()}, 0, target.view.walk->size});
    return result;
  }

  value reduce(int id) {
    const ir::node& node = graph_.nodes[id];
    ir::builder into;
    ir::reduction tree;
    const int first_result = tree.add(node.code, ir::parameters_for(graph_.operands_of(id)));
    const std::int64_t size = graph_.space_of(id)->size, rows = node.shape->size;

    values parts;
    for (const ir::value leaf : tree.leaves()) parts.push_back(allocate({leaf.type, graph_.space_of(id)}));
    evaluate(id, into.finish(tree.leaves()), node.detail, [&](std::int64_t first, int count, auto leaves) {
      for (std::size_t k = 0; k < leaves.size(); ++k)
        store_part(parts[k]->data(), tree.leaves()[k].type, 0, first, leaves[k], count);
    });
    const ir::program combine = tree.combine();
    for (std::int64_t length = size / rows; length > 1; length = (length + 1) / 2)
      parts = combine_neighbours(tree, combine, parts, rows, length);

    value result = allocate({node.type, node.shape});
    for (int k = 0; k < ir::part_count(node.type); ++k)
      store_part(result->data(), node.type, k, 0, parts[first_result + k]->data(), rows);
    return result;
  }

  /// One level of the tree, for `rows` rows of `length` partial results.
  values combine_neighbours(const ir::reduction& tree, const ir::program& combine, const values& parts,
                            std::int64_t rows, std::int64_t length) {
    const std::int64_t pairs = length / 2, shorter = length - pairs;
    const ir::axis from[] = {{rows, length}, {pairs, 2}}, to[] = {{rows, shorter}, {pairs, 1}};
    const std::size_t count = parts.size();
    const auto bytes = [&](std::size_t k) { return ir::bytes_of(tree.leaves()[k % count].type); };
    values next;
    for (std::size_t k = 0; k < count; ++k) next.push_back(host_.allocate(rows * shorter * bytes(k)));

    block_evaluator evaluator;
    std::vector<block> rooms(2 * count);
    std::vector<const std::byte*> parameters(2 * count);
    for (std::int64_t first = 0; first < rows * pairs; first += block_size) {
      const std::int64_t now = std::min<std::int64_t>(block_size, rows * pairs - first);
      for (std::size_t k = 0; k < 2 * count; ++k) {
        ir::gather(rooms[k].bytes, parts[k % count]->data() + k / count * bytes(k), bytes(k), {from, first, now});
        parameters[k] = rooms[k].bytes;
      }
      const auto results = evaluator.run(combine, parameters, static_cast<int>(now));
      for (std::size_t k = 0; k < count; ++k) ir::scatter(next[k]->data(), results[k], bytes(k), {to, first, now});
    }
    for (std::int64_t row = 1; row <= rows && shorter > pairs; ++row)
      for (std::size_t k = 0; k < count; ++k)
        std::memcpy(next[k]->data() + (row * shorter - 1) * bytes(k), parts[k]->data() + (row * length - 1) * bytes(k),
                    bytes(k));
    return next;
  }

  void run_loop(int id) {
    const ir::loop& loop = graph_.loop_of(id);
    const std::span<const operand> in = graph_.operands_of(id);
    values arrays;
    for (const operand& each : loop.arrays_among(in)) arrays.push_back(densify(each, each.view.walk->dense));
    std::vector<ir::word> scalars;
    for (const operand& each : loop.scalars_among(in)) scalars.push_back(scalars_[each.id]);

    if (loop.conditional) {
      run_while(loop, arrays, scalars);
    } else {
      for (auto trips = ir::from_word<std::int32_t>(scalars_[in[0].id]); trips > 0; --trips)
        std::ranges::move(interpreter{host_, mode_, loop.body, arrays, scalars, active_}.run(loop.body.outputs),
                          arrays.begin());
    }
    keep_results(id, arrays);
  }

  void run_while(const ir::loop& loop, values& arrays, std::span<const ir::word> scalars) {
    const std::int64_t size = loop.space->size;
    const std::span<const operand> outputs = loop.body.outputs;
    std::vector<std::byte> active(size, std::byte{1});
    if (active_ != nullptr) std::copy_n(active_, size, active.begin());
    while (true) {
      const value goes_on = interpreter{host_, mode_, loop.body, arrays, scalars, active.data()}.run(outputs.last(1))[0];
      std::ranges::transform(active, std::span{goes_on->data(), active.size()}, active.begin(), std::bit_and{});
      if (std::ranges::find(active, std::byte{1}) == active.end()) return;

      const values next = interpreter{host_, mode_, loop.body, arrays, scalars, active.data()}.run(outputs.first(loop.state));
      for (int k = 0; k < loop.state; ++k) {
        const value merged = allocate(loop.body.inputs[k]);
        merge(merged->data(), next[k]->data(), arrays[k]->data(), active, outputs[k].type);
        arrays[k] = merged;
      }
    }
  }

  static void merge(std::byte* to, const std::byte* taken, const std::byte* kept, std::span<const std::byte> mask,
                    dtype type) {
    ir::with_type(ir::unsigned_type(ir::bytes_of(ir::part_type(type))), [&]<class T>(T) {
      const int shift = ir::part_count(type) - 1;
      for (std::size_t i = 0; i < mask.size() << shift; ++i)
        reinterpret_cast<T*>(to)[i] = reinterpret_cast<const T*>(mask[i >> shift] != std::byte{0} ? taken : kept)[i];
    });
  }

  runtime::device& host_;
  math_mode mode_;
  const ir::graph& graph_;
  values inputs_, nodes_;
  std::span<const ir::word> scalars_;
  const std::byte* active_;
  std::vector<int> uses_;
  std::vector<reader> readers_;
};

}  // namespace

values interpret(runtime::device& host, math_mode mode, const ir::graph& tape, const values& inputs,
                 std::span<const ir::word> scalars) {
  runtime::count(runtime::counter::launches);
  return interpreter{host, mode, tape, inputs, scalars, nullptr}.run(tape.outputs);
}

}  // namespace lockstep::reference
