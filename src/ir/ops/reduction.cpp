#include "ir/ops/reduction.hpp"

#include "ir/ops/meaning.hpp"
#include "ir/ops/scaled_product.hpp"

#include <algorithm>
#include <limits>

namespace lockstep::ir {
namespace {

bool has_position(op code) { return code == op::argmin || code == op::argmax; }
bool is_product(op code) { return code == op::prod || code == op::prod_significand || code == op::prod_scale; }

word identity_of(op code, dtype type, int part) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (code == op::sum) return is_float(type) ? word_as(type, -0.0) : 0;  // +0 would turn a sum of -0 into +0
  if (code == op::any_bits || code == op::odd_bits) return 0;
  if (code == op::all_bits) return word_as(type, -1);
  if (is_product(code)) return word_as(type, part == 0 ? 1 : 0);
  if (code == op::min || code == op::argmin) return is_float(type) ? word_as(type, infinity) : highest(type);
  return is_float(type) ? word_as(type, -infinity) : word_as(type, lowest(type));
}

value is_one(element z) { return (z.re == 1) & (z.im == 0) & !meaning::signbit(z.im); }

/// Multiplying by 1 + 0i would change infinities and the signs of zeros, so that factor is skipped.
scaled_element product(element a, element b, dtype scale_type) {
  const scaled_element both = scaled_product(a, b, scale_type);
  if (!a.is_complex()) return both;
  return {meaning::where(is_one(b), a, meaning::where(is_one(a), b, both.significand)),
          select(is_one(a) | is_one(b), 0, both.scale)};
}

/// NaN wins, and the earlier position wins a tie.
value first_wins(op code, element a, element b, value earlier) {
  const value a_nan = meaning::isnan(a), b_nan = meaning::isnan(b);
  const value better = code == op::argmin ? meaning::less(a, b) : meaning::less(b, a);
  return better | (a_nan & !b_nan) | ((meaning::equal(a, b) | a_nan) & earlier);
}

}  // namespace

int reduction::add(op code, std::span<const element> operands) {
  element leaf = operands[0];
  if (leaf.re.type == bool_) leaf = convert(uint8, leaf.re);
  // Combining makes both parts of a complex NaN into NaN. A leaf that meets only padding must look the same.
  if (leaf.is_complex() && (code == op::min || code == op::max)) leaf = meaning::minimum(leaf, leaf);

  const member added{code, static_cast<int>(leaves_.size()), leaf.is_complex() ? 2 : 1,
                     is_product(code) && is_float(leaf.re.type)};
  members_.push_back(added);
  const auto add_value = [&](element each) {
    for (int part = 0; part < added.value_parts; ++part)
      add_leaf(each.part(part), identity_of(code, each.re.type, part));
  };
  add_value(leaf);
  if (!has_position(code) && !added.is_scaled) return added.first;

  const value second = operands[1].re;
  const int second_part = added.first + added.value_parts;
  add_leaf(second, added.is_scaled ? 0 : highest(second.type));
  // Combining computes these parts but never reads them, so compilers drop most of that work. A leaf that is a
  // whole product has the scale 0.
  if (added.is_scaled) add_value(leaf);
  return code == op::prod ? second_part + 1 : code == op::prod_significand ? added.first : second_part;
}

void reduction::add_leaf(value leaf, word identity) {
  leaves_.push_back(leaf);
  identity_.push_back(identity);
}

program reduction::shortcut() const {
  return std::ranges::any_of(members_, &member::is_scaled) ? write_combine(true) : program{};
}

program reduction::write_combine(bool is_shortcut) const {
  builder into;
  std::vector<value> results;
  value is_usual = constant(bool_, 1);
  const auto parameter = [&](int side, int part) {
    return emit(prim::parameter, leaves_[part].type, {}, side * leaves_.size() + part);
  };
  for (const member& each : members_) {
    const auto operand = [&](int side) {
      return element{parameter(side, each.first), each.value_parts == 2 ? parameter(side, each.first + 1) : value{}};
    };
    const auto second_operand = [&](int side) { return parameter(side, each.first + each.value_parts); };
    const auto add_results = [&](element result) {
      for (int part = 0; part < each.value_parts; ++part) results.push_back(result.part(part));
    };
    const element a = operand(0), b = operand(1);
    if (each.is_scaled && is_shortcut) {
      const value scales = second_operand(0) + second_operand(1);
      const element plain = meaning::multiply(a, b);
      is_usual = is_usual & (scales == 0) & is_in_range(plain);
      if (a.is_complex()) is_usual = is_usual & !is_one(a) & !is_one(b);
      add_results(plain);
      results.push_back(constant(scales.type, 0));
      add_results(plain);
      continue;
    }
    if (each.is_scaled) {
      const value scales = second_operand(0) + second_operand(1);
      const scaled_element both = product(a, b, scales.type);
      add_results(both.significand);
      results.push_back(scales + both.scale);
      add_results(unscale(both.significand, results.back()));
      continue;
    }
    element combined;
    value position;
    switch (each.code) {
      case op::sum: combined = meaning::add(a, b); break;
      case op::prod: combined = meaning::multiply(a, b); break;
      case op::min: combined = meaning::minimum(a, b); break;
      case op::max: combined = meaning::maximum(a, b); break;
      case op::all_bits: combined = a.re & b.re; break;
      case op::any_bits: combined = a.re | b.re; break;
      case op::odd_bits: combined = a.re ^ b.re; break;
      default:
        const value at_a = second_operand(0), at_b = second_operand(1);
        const value wins = first_wins(each.code, a, b, at_a < at_b);
        combined = meaning::where(wins, a, b);
        position = select(wins, at_a, at_b);
    }
    add_results(combined);
    if (has_position(each.code)) results.push_back(position);
  }
  if (is_shortcut) results.push_back(is_usual);
  return into.finish(results);
}

}  // namespace lockstep::ir
