#include "ir/graph/expansion.hpp"

#include <atomic>

namespace lockstep::ir {
namespace {

const expansion* make_expansion(const node& each, std::span<const operand> operands) {
  builder into;
  const element result = info(each.code).meaning(parameters_for(operands), each.type);
  const value parts[] = {result.re, result.im};
  program body = into.finish(std::span{parts}.first(part_count(each.type)));
  const int cost = body.cost();
  return new expansion{std::move(body), cost};
}

}  // namespace

std::vector<element> parameters_for(std::span<const operand> operands) {
  word position = 0;
  std::vector<element> in;
  for (const operand& one : operands) {
    const value re = emit(prim::parameter, part_type(one.type), {}, position++);
    in.emplace_back(re, is_complex(one.type) ? emit(prim::parameter, re.type, {}, position++) : value{});
  }
  return in;
}

value value_in_iteration(const loop_scalar& how, dtype type, value given, value i) {
  if (how.is_tabled) return convert(type, emit(prim::table, stored_type(type), {given + i}));
  return how.step == 0 ? given : given + convert(type, i) * constant_bits(type, how.step);
}

const expansion& expand(const graph& within, int id) {
  // The operation, the result's type and the first operand's type fix the types of the others.
  static std::atomic<const expansion*> known[op_code_count][dtype_count][dtype_count];
  const node& each = within.nodes[id];
  const std::span<const operand> operands = within.operands_of(id);
  auto& entry = known[static_cast<int>(each.code)][static_cast<int>(each.type)][static_cast<int>(operands[0].type)];
  if (entry.load(std::memory_order_acquire) == nullptr) entry = make_expansion(each, operands);
  return *entry.load(std::memory_order_acquire);
}

int cost_of(const graph& within, int id) {
  const op code = within.nodes[id].code;
  constexpr int lookup_cost = 10;  // too much to repeat, as it may miss the caches
  constexpr int boundary_cost = 4;
  if (code == op::gather) return lookup_cost;
  if (code == op::shift) return lookup_cost + boundary_cost * within.nodes[id].attributes.shifted_axes->rank();
  if (is_elementwise(code)) return expand(within, id).cost;
  if (code != op::loop) return code == op::result ? 0 : 2;
  const graph& body = within.loop_of(id).body;
  int total = 0;
  for (int inner = 0; inner < body.size(); ++inner) total += cost_of(body, inner);
  return total;
}

}  // namespace lockstep::ir
