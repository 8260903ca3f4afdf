#include "ir/graph.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>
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

void append_operand(std::string& key, const operand& each) {
  append_key(key, each.from, each.type, each.id, each.view.walk, each.view.offset, each.view.shift);
}

const expansion* make_expansion(const node& each, std::span<const operand> operands) {
  builder into;
  const element result = info(each.code).meaning(parameters_for(operands), each.type);
  const value parts[] = {result.re, result.im};
  program body = into.finish(std::span{parts}.first(part_count(each.type)));
  const int cost = body.cost();
  return new expansion{std::move(body), cost};
}

}  // namespace

const layout* graph::space_of(int id) const {
  const node& each = nodes[id];
  if (each.code == op::loop) return loop_of(id).space;
  return is_reduction(each.code) || each.code == op::write ? operands[each.first].view.walk->dense : each.shape;
}

int graph::append(node next, std::span<const operand> its_operands, std::shared_ptr<const loop> repeated) {
  next.first = static_cast<std::int32_t>(operands.size());
  next.count = static_cast<std::int32_t>(its_operands.size());
  for (const operand& each : its_operands) operands.push_back(each);
  if (repeated) {
    next.detail = static_cast<std::uint32_t>(loops.size());
    loops.push_back(std::move(repeated));
  }
  nodes.push_back(next);
  return size() - 1;
}

int graph::append(const graph& from, int id, std::span<const operand> its_operands) {
  const node& original = from.nodes[id];
  return append(original, its_operands, original.code == op::loop ? from.loops[original.detail] : nullptr);
}

int graph::append_loop(const std::shared_ptr<const loop>& repeated, std::span<const operand> its_operands, int held) {
  const int id = append({.code = op::loop, .type = bool_, .held = held}, its_operands, repeated);
  const operand link{.from = source::node, .id = id};
  for (int k = 0; k < repeated->result_count(); ++k) {
    const operand& output = repeated->body.outputs[k];
    // No statement ends between a loop and its results.
    append({.code = op::result,
            .type = output.type,
            .detail = static_cast<std::uint32_t>(k),
            .shape = output.view.walk,
            .held = std::numeric_limits<std::int32_t>::max()},
           {&link, 1});
  }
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
  std::string key;
  key.reserve(64 + 32 * (nodes.size() + operands.size()));
  append_key(key, inputs.size(), nodes.size(), outputs.size());
  for (const value_type& each : inputs) append_key(key, each.type, each.shape);
  for (int id = 0; id < size(); ++id) {
    const node& each = nodes[id];
    append_key(key, each.code, each.type, each.detail, each.shape, each.count);
    for (const operand& one : operands_of(id)) append_operand(key, one);
    if (each.code == op::loop) key += loop_of(id).key;
  }
  for (const operand& each : outputs) append_operand(key, each);
  return digest(key);
}

std::shared_ptr<const loop> seal(loop complete) {
  complete.key = complete.body.key();
  append_key(complete.key, complete.state, complete.space, complete.tabled.size());
  complete.key += complete.conditional ? 'w' : 'r';
  for (const bool tabled : complete.tabled) complete.key += tabled ? 't' : 's';
  complete.key = digest(complete.key);
  return std::make_shared<const loop>(std::move(complete));
}

std::vector<element> parameters_for(std::span<const operand> operands) {
  word position = 0;
  std::vector<element> in;
  for (const operand& one : operands) {
    const value re = emit(prim::parameter, part_type(one.type), {}, position++);
    in.emplace_back(re, is_complex(one.type) ? emit(prim::parameter, re.type, {}, position++) : value{});
  }
  return in;
}

const expansion& expand(const graph& within, int id) {
  // The operation, the result's type and the first operand's type fix the types of the others.
  constexpr int types = static_cast<int>(complex128) + 1;
  static std::atomic<const expansion*> known[static_cast<int>(op::sum)][types][types];
  const node& each = within.nodes[id];
  const std::span<const operand> operands = within.operands_of(id);
  auto& entry = known[static_cast<int>(each.code)][static_cast<int>(each.type)][static_cast<int>(operands[0].type)];
  if (entry.load(std::memory_order_acquire) == nullptr) entry = make_expansion(each, operands);
  return *entry.load(std::memory_order_acquire);
}

int cost_of(const graph& within, int id) {
  const op code = within.nodes[id].code;
  if (is_elementwise(code)) return expand(within, id).cost;
  if (code != op::loop) return code == op::result ? 0 : 2;
  const graph& body = within.loop_of(id).body;
  int total = 0;
  for (int inner = 0; inner < body.size(); ++inner) total += cost_of(body, inner);
  return total;
}

}  // namespace lockstep::ir
