#include "ir/kernel/program.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lockstep::ir {
namespace {

using namespace trait;
constexpr unsigned arithmetic = lanewise | computes, effect = stays | has_effect;
constexpr unsigned statement = effect | no_value, scope = effect | opens_scope;

constexpr prim_info prims[] = {
    {prim::constant, "constant", 0, 0},
    {prim::parameter, "parameter", 0, 0},
    {prim::add, "add", arithmetic},
    {prim::subtract, "subtract", arithmetic},
    {prim::multiply, "multiply", arithmetic},
    {prim::divide, "divide", arithmetic, 8},
    {prim::remainder, "remainder", arithmetic, 8},
    {prim::negate, "negate", arithmetic},
    {prim::abs, "abs", arithmetic},
    {prim::sqrt, "sqrt", arithmetic, 8},
    {prim::fma, "fma", arithmetic},
    {prim::floor, "floor", arithmetic},
    {prim::ceil, "ceil", arithmetic},
    {prim::trunc, "trunc", arithmetic},
    {prim::rint, "rint", arithmetic},
    {prim::bit_and, "bit_and", arithmetic},
    {prim::bit_or, "bit_or", arithmetic},
    {prim::bit_xor, "bit_xor", arithmetic},
    {prim::bit_not, "bit_not", arithmetic},
    {prim::shift_left, "shift_left", arithmetic},
    {prim::shift_right, "shift_right", arithmetic},
    {prim::multiply_high, "multiply_high", arithmetic},
    {prim::equal, "equal", arithmetic | compares},
    {prim::not_equal, "not_equal", arithmetic | compares},
    {prim::less, "less", arithmetic | compares},
    {prim::less_equal, "less_equal", arithmetic | compares},
    {prim::select, "select", lanewise},
    {prim::convert, "convert", arithmetic},
    {prim::bit_cast, "bit_cast", lanewise},
    {prim::call, "call", lanewise},
    {prim::rarely, "rarely", lanewise},
    {prim::report_unless, "report_unless", statement},
    {prim::leave_unless, "leave_unless", statement},
    {prim::argument, "argument", 0, 0},
    {prim::table, "table"},
    {prim::load, "load"},
    {prim::load_at, "load_at"},
    {prim::store, "store", statement},
    {prim::store_at, "store_at", statement},
    {prim::carry, "carry", effect | declares},
    {prim::loop, "loop", scope | declares},
    {prim::assign, "assign", statement},
    {prim::end_loop, "end_loop", statement},
    {prim::block_index, "block_index"},
    {prim::thread_index, "thread_index"},
    {prim::lane_index, "lane_index"},
    {prim::range, "range", scope | declares},
    {prim::forever, "forever", scope | no_value},
    {prim::branch, "branch", scope | no_value},
    {prim::rare_branch, "rare_branch", scope | no_value},
    {prim::otherwise, "otherwise", scope | no_value},
    {prim::end, "end", statement},
    {prim::exit_unless, "exit_unless", statement},
    {prim::invoke, "invoke", statement},
    {prim::variable, "variable", stays | declares},
    {prim::get, "get", stays},
    {prim::set, "set", statement},
    {prim::local_array, "local_array", stays | declares},
    {prim::shared_array, "shared_array", stays | declares},
    {prim::as_pointer, "as_pointer"},
    {prim::advance, "advance"},
    {prim::read, "read", stays},
    {prim::read_constant, "read_constant"},
    {prim::write, "write", statement},
    {prim::stream, "stream", statement},
    {prim::copy_aligned, "copy_aligned", statement},
    {prim::prefetch, "prefetch", statement},
    {prim::broadcast, "broadcast"},
    {prim::first_lane, "first_lane"},
    {prim::any, "any"},
    {prim::even_lanes, "even_lanes", lanewise},
    {prim::odd_lanes, "odd_lanes", lanewise},
    {prim::barrier, "barrier", statement},
    {prim::shuffle_xor, "shuffle_xor", stays},
    {prim::shuffle_up, "shuffle_up", stays},
    {prim::shuffle_down, "shuffle_down", stays},
    {prim::atomic_add, "atomic_add", effect},
    {prim::atomic_max, "atomic_max", effect},
    {prim::atomic_compare_exchange, "atomic_compare_exchange", effect},
    {prim::opaque, "opaque", stays},
};
static_assert(std::ranges::all_of(prims,
                                  [](const prim_info& row) { return &row == prims + static_cast<int>(row.code); }),
              "the rows are in the order of the enumeration");

/// A constant is written where it is used.
std::string operand_text(const program& code, std::int32_t id) {
  const instruction& each = code.code[id];
  if (each.code != prim::constant) return fmt::format("%{}{}", each.name != nullptr ? each.name : "", id);
  return with_type(each.type, [&]<class T>(T) { return fmt::format("{}", from_word<T>(each.immediate)); });
}

std::string instruction_text(const program& code, std::int32_t id) {
  const instruction& each = code.code[id];
  std::string text;
  if (!has_trait(each.code, trait::no_value))
    text = fmt::format("{}: {}{}{} = ", operand_text(code, id), to_string(each.type), each.is_vector ? "[]" : "",
                       each.space != memory_space::none ? "*" : "");
  text += info(each.code).name;
  if (each.immediate != 0)
    text += has_trait(each.code, trait::computes) ? ".exact" : fmt::format(".{}", each.immediate);
  if (each.callee != nullptr) text += ' ' + each.callee->name;
  for (const std::int32_t in : each.in)
    if (in >= 0) text += ' ' + operand_text(code, in);
  return text;
}

}  // namespace

const prim_info& info(prim code) { return prims[static_cast<int>(code)]; }

int instruction::cost() const { return code == prim::call ? callee->body.cost() : info(code).cost; }

int program::cost() const {
  int total = 0;
  for (const instruction& each : code) total += each.cost();
  return total;
}

void program::append_key(std::string& key) const {
  ir::append_key(key, code.size(), results.size());
  for (const instruction& each : code) ir::append_key(key, each.code, each.type, each.in, each.immediate, each.callee);
  for (const std::int32_t result : results) ir::append_key(key, result);
}

std::string to_string(const program& code) {
  std::string text, indent = "  ";
  for (std::int32_t id = 0; id < std::ssize(code.code); ++id) {
    const prim kind = code.code[id].code;
    if (kind == prim::end || kind == prim::end_loop) indent.resize(indent.size() - 2);
    if (kind != prim::constant) text += indent + instruction_text(code, id) + '\n';
    if (has_trait(kind, trait::opens_scope)) indent += "  ";
  }
  for (const std::int32_t id : code.results) text += fmt::format("  result {}\n", operand_text(code, id));
  return text;
}

}  // namespace lockstep::ir
