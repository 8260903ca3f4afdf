#include "ir/kernel/builder.hpp"

#include <lockstep/error.hpp>

#include <algorithm>
#include <utility>

namespace lockstep::ir {
namespace {

thread_local builder* current_builder = nullptr;

void unify(value& a, value& b) {
  if (a.id < 0) a = constant(b.type, a.literal);
  if (b.id < 0) b = constant(a.type, b.literal);
  if (a.type != b.type) throw internal_error("kernel IR: the operands of an instruction differ in type");
}

value binary(prim code, value a, value b) {
  unify(a, b);
  return emit(code, a.type, {a, b});
}

value compare(prim code, value a, value b) {
  unify(a, b);
  if (a.type == bool_) return emit(code, bool_, {convert(uint8, a), convert(uint8, b)});
  return emit(code, bool_, {a, b});
}

}  // namespace

int program::cost() const {
  int total = 0;
  for (const instruction& each : code) {
    if (each.code == prim::call)
      total += each.callee->body.cost();
    else if (each.code == prim::divide || each.code == prim::sqrt || each.code == prim::remainder)
      total += 8;
    else if (each.code >= prim::table)
      total += 1;
  }
  return total;
}

void program::append_key(std::string& key) const {
  ir::append_key(key, code.size(), results.size());
  for (const instruction& each : code) ir::append_key(key, each.code, each.type, each.in, each.immediate, each.callee);
  for (const std::int32_t result : results) ir::append_key(key, result);
}

std::size_t builder::hash::operator()(const instruction& each) const {
  std::size_t mixed =
      each.immediate * 977 + static_cast<std::size_t>(each.code) * 16 + static_cast<std::size_t>(each.type);
  for (const std::int32_t in : each.in) mixed = mixed * 0x9e3779b97f4a7c15 + static_cast<std::size_t>(in);
  return mixed;
}

builder::builder() : outer_(std::exchange(current_builder, this)) {}
builder::~builder() { current_builder = outer_; }
builder& builder::current() { return *current_builder; }

value builder::add(const instruction& next) {
  const auto id = static_cast<std::int32_t>(code_.size());
  std::size_t depth = blocks_.size() - 1;
  if (!is_statement(next.code)) {
    const auto [known, is_new] = known_.try_emplace(next, id);
    if (!is_new) return {known->second, next.type};
    depth = 0;
    for (const std::int32_t in : next.in)
      if (in >= 0) depth = std::max(depth, depth_[in]);
  }
  code_.push_back(next);
  depth_.push_back(depth);
  blocks_[depth].order.push_back(id);
  return {id, next.type};
}

value builder::open_loop(value iterations, std::span<value> state) {
  for (value& each : state) each = emit(prim::carry, each.type, {each});
  blocks_.push_back({{}, {state.begin(), state.end()}});
  for (const value each : state) depth_[each.id] = blocks_.size() - 1;
  return emit(prim::loop, int32, {iterations});
}

void builder::close_loop(std::span<const value> next) {
  const std::vector<value> variables = blocks_.back().variables;
  // The assignments happen one after another, so none may read a variable.
  std::vector<value> sources(next.begin(), next.end());
  for (value& source : sources)
    if (code_[source.id].code == prim::carry) source = emit(prim::copy, source.type, {source});
  for (std::size_t k = 0; k < variables.size(); ++k) emit(prim::assign, variables[k].type, {variables[k], sources[k]});
  emit(prim::end_loop, bool_);

  const block closed = std::move(blocks_.back());
  blocks_.pop_back();
  for (const std::int32_t id : closed.order) {
    if (const auto known = known_.find(code_[id]); known != known_.end() && known->second == id) known_.erase(known);
    blocks_.back().order.push_back(id);
  }
  for (const value each : variables) depth_[each.id] = blocks_.size() - 1;
}

program builder::finish(std::span<const value> results) const {
  const std::vector<std::int32_t>& order = blocks_.front().order;
  std::vector<bool> used(code_.size());
  for (const value result : results) used[result.id] = true;
  for (std::size_t i = order.size(); i-- > 0;) {
    const instruction& each = code_[order[i]];
    if (is_statement(each.code)) used[order[i]] = true;
    for (const std::int32_t in : each.in)
      if (in >= 0 && used[order[i]]) used[in] = true;
  }

  program finished;
  std::vector<std::int32_t> renamed(code_.size());
  for (const std::int32_t id : order) {
    if (!used[id]) continue;
    renamed[id] = static_cast<std::int32_t>(finished.code.size());
    for (std::int32_t& in : finished.code.emplace_back(code_[id]).in)
      if (in >= 0) in = renamed[in];
  }
  for (const value result : results) finished.results.push_back(renamed[result.id]);
  return finished;
}

std::array<std::int32_t, 4> operands(std::initializer_list<value> in) {
  std::array<std::int32_t, 4> ids{-1, -1, -1, -1};
  std::ranges::transform(in, ids.begin(), &value::id);
  return ids;
}

value emit(prim code, dtype type, std::initializer_list<value> in, word immediate) {
  return builder::current().add({.code = code, .type = type, .in = operands(in), .immediate = immediate});
}

value call(const function& callee, std::initializer_list<value> in) {
  return builder::current().add({.code = prim::call, .type = in.begin()->type, .in = operands(in), .callee = &callee});
}

value constant_bits(dtype type, word bits) {
  return emit(prim::constant, type, {}, bits & (~word{0} >> (64 - bits_of(type))));
}

value constant(dtype type, double number) {
  return constant_bits(type, is_integer(type) ? to_word(static_cast<std::int64_t>(number)) : word_as(type, number));
}

value operator+(value a, value b) { return binary(prim::add, a, b); }
value operator-(value a, value b) { return binary(prim::subtract, a, b); }
value operator*(value a, value b) { return binary(prim::multiply, a, b); }
value operator/(value a, value b) { return binary(prim::divide, a, b); }
value operator%(value a, value b) { return binary(prim::remainder, a, b); }
value operator&(value a, value b) { return binary(prim::bit_and, a, b); }
value operator|(value a, value b) { return binary(prim::bit_or, a, b); }
value operator^(value a, value b) { return binary(prim::bit_xor, a, b); }
value operator<<(value a, value b) { return binary(prim::shift_left, a, b); }
value operator>>(value a, value b) { return binary(prim::shift_right, a, b); }
value operator==(value a, value b) { return compare(prim::equal, a, b); }
value operator!=(value a, value b) { return compare(prim::not_equal, a, b); }
value operator<(value a, value b) { return compare(prim::less, a, b); }
value operator<=(value a, value b) { return compare(prim::less_equal, a, b); }
value operator>(value a, value b) { return compare(prim::less, b, a); }
value operator>=(value a, value b) { return compare(prim::less_equal, b, a); }
value operator-(value a) { return emit(prim::negate, a.type, {a}); }
value operator~(value a) { return emit(prim::bit_not, a.type, {a}); }
value operator!(value a) { return ~a; }

value select(value mask, value a, value b) {
  unify(a, b);
  return emit(prim::select, a.type, {mask, a, b});
}

value convert(dtype type, value a) {
  if (type == a.type) return a;
  if (type == bool_) return a != 0;
  // An index that was widened only to be converted again must not make the kernel's lanes 64 bits wide.
  if (const instruction from = builder::current()[a]; from.code == prim::convert && is_integer(a.type)) {
    const dtype original = builder::current()[{from.in[0], bool_}].type;
    if (original == bool_ || (is_integer(original) && promote_types(original, a.type) == a.type))
      return convert(type, {from.in[0], original});
  }
  return emit(prim::convert, type, {a});
}

value bit_cast(dtype type, value a) { return type == a.type ? a : emit(prim::bit_cast, type, {a}); }

}  // namespace lockstep::ir
