#include "ir/kernel/builder.hpp"

#include <lockstep/error.hpp>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

namespace lockstep::ir {
namespace {

thread_local builder* current_builder = nullptr;

/// The depth of an instruction whose scope has ended.
constexpr std::size_t out_of_scope = std::numeric_limits<std::size_t>::max();

void unify(value& a, value& b) {
  if (a.id < 0) a = constant(b.type, a.literal);
  if (b.id < 0) b = constant(a.type, b.literal);
  if (a.type != b.type) throw internal_error("kernel IR: the operands of an instruction differ in type");
}

/// A schedule writes its positions in general form, where many terms are 0 and many factors 1.
std::optional<value> simplified(prim code, value a, value b) {
  if (code == prim::add && is_constant(a, 0)) return b;
  if ((code == prim::add || code == prim::subtract) && is_constant(b, 0)) return a;
  if (code != prim::multiply && (code != prim::bit_and || a.type != bool_)) return {};
  if (is_constant(a, 1) || is_constant(b, 0)) return b;
  if (is_constant(b, 1) || is_constant(a, 0)) return a;
  return {};
}

value binary(prim code, value a, value b) {
  unify(a, b);
  if (builder::current().module() == nullptr || is_float(a.type)) return emit(code, a.type, {a, b});
  if (const std::optional<value> simpler = simplified(code, a, b)) return *simpler;
  const bool can_overflow = code == prim::add || code == prim::subtract || code == prim::multiply;
  return emit(code, a.type, {a, b}, can_overflow ? no_overflow : 0);
}

value compare(prim code, value a, value b) {
  unify(a, b);
  if (a.type == bool_) return emit(code, bool_, {convert(uint8, a), convert(uint8, b)});
  return emit(code, bool_, {a, b});
}

}  // namespace

std::size_t builder::hash::operator()(const instruction& each) const {
  std::size_t mixed =
      each.immediate * 977 + static_cast<std::size_t>(each.code) * 16 + static_cast<std::size_t>(each.type);
  for (const std::int32_t in : each.in) mixed = mixed * 0x9e3779b97f4a7c15 + static_cast<std::size_t>(in);
  return mixed;
}

builder::builder(const kernel_module* module) : outer_(std::exchange(current_builder, this)), module_(module) {}
builder::~builder() { current_builder = outer_; }
builder& builder::current() { return *current_builder; }

value builder::add(instruction next) {
  const auto is_vector_operand = [&](std::int32_t in) { return in >= 0 && code_[in].is_vector; };
  if (has_trait(next.code, trait::lanewise) && std::ranges::any_of(next.in, is_vector_operand)) {
    next.is_vector = true;
    for (std::int32_t& in : next.in)
      if (in >= 0 && !is_vector_operand(in))
        in = add({.code = prim::broadcast, .type = code_[in].type, .is_vector = true, .in = {in, -1, -1, -1}}).id;
  }

  std::size_t depth = next.code == prim::constant ? 0 : scopes_.back().floor;
  for (const std::int32_t in : next.in)
    if (in >= 0) depth = std::max(depth, depth_[in]);
  if (depth == out_of_scope) throw internal_error("kernel IR: a value is used after the end of its scope");

  const auto id = static_cast<std::int32_t>(code_.size());
  if (has_trait(next.code, trait::stays))
    depth = scopes_.size() - 1;
  else if (const auto [known, is_new] = known_.try_emplace(next, id); !is_new)
    return {known->second, next.type};
  code_.push_back(next);
  depth_.push_back(depth);
  scopes_[depth].order.push_back(id);
  return {id, next.type};
}

value builder::open(const instruction& first) {
  const bool is_loop = first.code == prim::loop || first.code == prim::range || first.code == prim::forever;
  scopes_.push_back({{}, {}, is_loop ? scopes_.back().floor : scopes_.size()});
  return add(first);
}

void builder::close(prim last) {
  emit(last, bool_);
  const scope closed = std::move(scopes_.back());
  scopes_.pop_back();
  for (const std::int32_t id : closed.order) {
    if (depth_[id] != out_of_scope && !has_trait(code_[id].code, trait::stays)) known_.erase(code_[id]);
    depth_[id] = out_of_scope;
    scopes_.back().order.push_back(id);
  }
  for (const value each : closed.variables) depth_[each.id] = scopes_.size() - 1;
}

value builder::open_loop(value iterations, std::span<value> state) {
  for (value& each : state) each = emit(prim::carry, each.type, {each});
  const value iteration = open({.code = prim::loop, .type = int32, .in = operands({iterations})});
  scopes_.back().variables.assign(state.begin(), state.end());
  for (const value each : state) depth_[each.id] = scopes_.size() - 1;
  return iteration;
}

void builder::close_loop(std::span<const value> next) {
  for (std::size_t k = 0; k < scopes_.back().variables.size(); ++k)
    emit(prim::assign, next[k].type, {scopes_.back().variables[k], next[k]});
  close(prim::end_loop);
}

program builder::finish(std::span<const value> results) const {
  const std::vector<std::int32_t>& order = scopes_.front().order;
  std::vector<bool> used(code_.size());
  for (const value result : results) used[result.id] = true;
  for (std::size_t i = order.size(); i-- > 0;) {
    const instruction& each = code_[order[i]];
    if (has_trait(each.code, trait::has_effect)) used[order[i]] = true;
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

bool is_constant(value a, word bits) {
  const instruction& made = builder::current()[a];
  return made.code == prim::constant && made.immediate == bits;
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
