#include "ir/graph/graph.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

namespace lockstep::ir {
namespace {

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  std::string result;
  append_key(result, hash.low64, hash.high64);
  return result;
}

constexpr auto no_layout = decltype(layout::digest){};
const auto& digest_of(const layout* given) { return given != nullptr ? given->digest : no_layout; }

/// Writes fields side by side, several times faster than a string appends them. A repeated step is hashed each time.
class field_writer {
public:
  explicit field_writer(char* first) : next_(first) {}

  template <class... T>
  void write(const T&... fields) {
    static_assert((std::has_unique_object_representations_v<T> && ...));
    ((std::memcpy(next_, &fields, sizeof fields), next_ += sizeof fields), ...);
  }
  void write_operand(const operand& each) {
    write(each.from, each.type, each.id, digest_of(each.view.layout), each.view.offset, each.view.moved_by);
  }
  [[nodiscard]] const char* end() const { return next_; }

private:
  char* next_;
};

template <class T>
int enlist(std::vector<T>& list, const T& entry) {
  list.push_back(entry);
  return static_cast<int>(list.size()) - 1;
}

}  // namespace

const layout* graph::space_of(int id) const {
  const node& each = nodes[id];
  if (each.code == op::loop) return loop_of(id).space;
  return is_reduction(each.code) || each.code == op::write ? operands[each.first].view.layout->dense : each.shape;
}

std::span<const node> graph::results_of(int id) const {
  const auto first = nodes.begin() + id + 1;
  return {first, std::find_if(first, nodes.end(), [](const node& each) { return each.code != op::result; })};
}

bool graph::is_same_operation(int a, int b) const {
  const node &x = nodes[a], &y = nodes[b];
  if (x.code != y.code || x.shape != y.shape || x.type != y.type || x.count != y.count) return false;
  if (x.code == op::loop) return loop_of(a).key == loop_of(b).key;
  if (x.code == op::routine) return routine_of(a) == routine_of(b);
  return x.attributes == y.attributes && x.index == y.index;
}

int graph::append(node next, std::span<const operand> its_operands) {
  next.first = static_cast<std::int32_t>(operands.size());
  next.count = static_cast<std::int32_t>(its_operands.size());
  for (const operand& each : its_operands) operands.push_back(each);
  nodes.push_back(next);
  return size() - 1;
}

int graph::append(const graph& from, int id, std::span<const operand> its_operands) {
  node copy = from.nodes[id];
  if (copy.code == op::loop) copy.index = enlist(loops, from.loops[copy.index]);
  if (copy.code == op::routine) copy.index = enlist(routines, from.routines[copy.index]);
  return append(copy, its_operands);
}

operand graph::compute(op code, value_type value, std::span<const operand> its_operands) {
  return whole(source::node, append({.code = code, .type = value.type, .shape = value.shape}, its_operands));
}

void graph::append_result(int of, value_type value) {
  const operand link{.from = source::node, .id = of};
  // No statement ends between a node and its results.
  append({.code = op::result,
          .type = value.type,
          .shape = value.shape,
          .index = size() - of - 1,
          .held = std::numeric_limits<std::int32_t>::max()},
         {&link, 1});
}

int graph::append_loop(const std::shared_ptr<const loop>& repeated, std::span<const operand> its_operands, int held) {
  const int id =
      append({.code = op::loop, .type = bool_, .index = enlist(loops, repeated), .held = held}, its_operands);
  for (const operand& output : std::span{repeated->body.outputs}.first(repeated->result_count()))
    append_result(id, {output.type, output.view.layout});
  return id + 1;
}

int graph::append_routine(const std::shared_ptr<const routine>& called, std::span<const operand> its_operands,
                          int held) {
  const int id =
      append({.code = op::routine, .type = bool_, .index = enlist(routines, called), .held = held}, its_operands);
  for (const value_type each : called->results) append_result(id, each);
  return id + 1;
}

int graph::add_input(value_type value) {
  inputs.push_back(value);
  return static_cast<int>(inputs.size()) - 1;
}

void graph::clear() {
  inputs.clear();
  nodes.clear();
  operands.clear();
  loops.clear();
  routines.clear();
  outputs.clear();
}

std::vector<bool> graph::needed_for(std::span<const operand> roots, int count) const {
  std::vector<bool> needed(count);
  const auto mark = [&](std::span<const operand> list) {
    for (const operand& each : list)
      if (each.from == source::node) needed[each.id] = true;
  };
  mark(roots);
  for (int id = count - 1; id >= 0; --id)
    if (needed[id]) mark(operands_of(id));
  return needed;
}

std::string graph::key() const {
  constexpr std::size_t most_bytes_of_an_item = 96;
  const std::size_t items = 1 + inputs.size() + nodes.size() + operands.size() + outputs.size();
  const auto bytes = std::make_unique_for_overwrite<char[]>(most_bytes_of_an_item * items);
  field_writer fields{bytes.get()};
  std::string inner_keys;
  fields.write(inputs.size(), nodes.size(), outputs.size());
  for (const value_type& each : inputs) fields.write(each.type, each.shape->digest);
  for (int id = 0; id < size(); ++id) {
    const node& each = nodes[id];
    fields.write(each.code, each.type, digest_of(each.shape), each.index, each.count);
    if (const attributes& own = each.attributes; own != attributes{})
      fields.write(digest_of(own.shifted_axes), own.reduced_axes, own.boundary);
    for (const operand& one : operands_of(id)) fields.write_operand(one);
    if (each.code == op::loop) inner_keys += loop_of(id).key;
    if (each.code == op::routine) routine_of(id).append_key(inner_keys);
  }
  for (const operand& each : outputs) fields.write_operand(each);
  std::string key = digest({bytes.get(), fields.end()});
  return inner_keys.empty() ? key : digest(key + inner_keys);
}

std::vector<word> scalars_in_body(const graph& within, int id, std::span<const word> scalars,
                                  std::span<const word> table) {
  const loop& inner = within.loop_of(id);
  std::vector<word> values;
  for (const operand& each : inner.scalars_among(within.operands_of(id))) {
    const word given = scalars[each.id];
    values.push_back(table.empty() ? given : inner.scalars[values.size()].value_at(0, given, table));
  }
  return values;
}

std::shared_ptr<const loop> seal(loop complete) {
  complete.key = complete.body.key();
  append_key(complete.key, complete.state, digest_of(complete.space), complete.scalars.size());
  complete.key += complete.conditional ? 'w' : 'r';
  for (const loop_scalar each : complete.scalars) append_key(complete.key, each.step, each.is_tabled ? 't' : 's');
  for (const int log : complete.logs) append_key(complete.key, log);
  complete.key = digest(complete.key);
  return std::make_shared<const loop>(std::move(complete));
}

}  // namespace lockstep::ir
