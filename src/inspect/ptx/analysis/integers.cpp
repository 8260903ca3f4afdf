#include "inspect/ptx/analysis/integers.hpp"

#include <algorithm>

namespace lockstep::inspect::ptx {
namespace {

__extension__ using wide = __int128;
__extension__ using unsigned_wide = unsigned __int128;

wide mask_of(int bits) { return (wide{1} << bits) - 1; }

/// The number that the bits stand for.
wide exact(std::int64_t number, const data_type& type) {
  return type.is_signed() ? sign_extended(number, type.bits) : number & mask_of(type.bits);
}

bool holds(relation is, wide a, wide b) {
  switch (is) {
    case relation::eq: return a == b;
    case relation::ne: return a != b;
    case relation::lt: return a < b;
    case relation::le: return a <= b;
    case relation::gt: return a > b;
    default: return a >= b;
  }
}

wide product(const mnemonic& form, wide a, wide b) {
  const auto whole = static_cast<wide>(static_cast<unsigned_wide>(a) * static_cast<unsigned_wide>(b));
  return static_cast<std::int64_t>(form.high ? whole >> form.type.bits : whole);
}

wide field(const mnemonic& form, wide a, int position, int length) {
  position = std::min<int>(position, form.type.bits);
  length = std::min(length, form.type.bits - position);
  const wide bits = (a >> position) & mask_of(length);
  return form.type.is_signed() && length > 0 && bits >> (length - 1) != 0 ? bits - (wide{1} << length) : bits;
}

wide apply(const value& one, std::span<const std::int64_t> inputs) {
  const mnemonic& form = *one.form;
  const auto input = [&](std::size_t at) { return at < inputs.size() ? inputs[at] : 0; };
  const wide a = exact(input(0), form.source_type), b = exact(input(1), form.source_type);
  const int shift = static_cast<int>(std::min<std::uint32_t>(input(1), form.type.bits));
  switch (one.code) {
    case op::add: return a + b;
    case op::sub: return a - b;
    case op::mul: return product(form, a, b);
    case op::mad: return product(form, a, b) + input(2);
    case op::div: return b == 0 ? 0 : a / b;
    case op::rem: return b == 0 ? 0 : a % b;
    case op::neg: return -a;
    case op::abs: return a < 0 ? -a : a;
    case op::min: return std::min(a, b);
    case op::max: return std::max(a, b);
    case op::bit_and: return a & b;
    case op::bit_or: return a | b;
    case op::bit_xor: return a ^ b;
    case op::bit_not: return ~a;
    case op::shl: return a << shift;
    case op::shr: return a >> shift;
    case op::bfe: return field(form, a, input(1) & 255, input(2) & 255);
    case op::bfi: {
      const int position = std::min<int>(input(2) & 255, 63);
      const wide place = mask_of(std::min<int>(input(3) & 255, 64)) << position;
      return (b & ~place) | (a << position & place);
    }
    case op::setp: return holds(form.compares, a, b) ? 1 : 0;
    case op::selp: return (input(2) & 1) != 0 ? a : b;
    default: return a;
  }
}

}  // namespace

std::int64_t sign_extended(std::int64_t number, int bits) {
  if (bits == 0 || bits >= 64) return number;
  const int spare = 64 - bits;
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(number) << spare) >> spare;
}

bool is_evaluable(const value& one) {
  if (one.is == value::kind::offset || one.is == value::kind::negation) return true;
  using enum op;
  const bool is_computed =
      is_any_of(one.code, {add,    sub,     mul,     mad, fma, div, rem, neg,  abs,  min, max, bit_and,
                           bit_or, bit_xor, bit_not, shl, shr, bfe, bfi, setp, selp, mov, cvt, cvta});
  if (!is_computed || one.form->saturates) return false;
  if (one.code == op::setp && (one.inputs.size() != 2 || one.form->compares == relation::none)) return false;
  const auto fits = [](const data_type& type) {
    return (type.is_integer() || type.is == data_type::family::predicate) && type.packed == 1 && type.bits <= 64;
  };
  return one.inputs.size() <= 4 && fits(one.form->type) && fits(one.form->source_type);
}

std::int64_t evaluate(const value& one, std::span<const std::int64_t> inputs) {
  if (one.is == value::kind::offset) return static_cast<std::int64_t>(wide{inputs[0]} + one.number);
  if (one.is == value::kind::negation) return ~inputs[0] & 1;
  const auto result = static_cast<std::int64_t>(apply(one, inputs));
  if (one.form->wide || one.code == op::setp) return result;
  const data_type& type = one.form->type;
  // Untyped bits count as signed.
  return type.is == data_type::family::bits ? sign_extended(result, type.bits)
                                            : static_cast<std::int64_t>(exact(result, type));
}

}  // namespace lockstep::inspect::ptx
