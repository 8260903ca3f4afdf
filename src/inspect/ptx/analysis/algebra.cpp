#include "inspect/ptx/analysis/algebra.hpp"

#include <algorithm>
#include <bit>

#include "inspect/ptx/analysis/integers.hpp"

namespace lockstep::inspect::ptx {
namespace {

using kind = value::kind;
using maybe = std::optional<polynomial>;

constexpr std::size_t most_terms = 16;
constexpr std::uint64_t any_bits = ~std::uint64_t{0};

/// The bits that a thread's index in its block, and the block's extent, may have: a block has up to 1024 threads.
constexpr std::uint64_t index_bits = 1023, extent_bits = 2047;

int width_of(std::uint64_t bits) { return 64 - std::countl_zero(bits); }

std::uint64_t bits_between(int low, int end) {
  const std::uint64_t below_end = end >= 64 ? any_bits : (std::uint64_t{1} << end) - 1;
  return low >= 64 ? 0 : (any_bits << low) & below_end;
}

std::uint64_t sum_bits(std::uint64_t a, std::uint64_t b) {
  return (a & b) == 0 ? a | b : bits_between(std::countr_zero(a | b), width_of(a | b) + 1);
}

std::uint64_t product_bits(std::uint64_t a, std::uint64_t b) {
  if (std::has_single_bit(b) && width_of(a) + width_of(b) < 64) return a * b;
  return bits_between(std::countr_zero(a) + std::countr_zero(b), width_of(a) + width_of(b));
}

class solver {
public:
  solver(algebra& result, const function& code, const flow_graph& flow, const value_graph& values)
      : result_(result), code_(code), flow_(flow), values_(values) {
    for (int id = 0; id < values.size(); ++id) result.ones.push_back(possible_bits(values[id]));
    result.of.resize(values.size());
    solve();
    for (int id = 0; id < values.size(); ++id) find_step(id);
    if (!result.steps.empty()) solve();
  }

private:
  [[nodiscard]] std::uint64_t special_bits(const value& one) const {
    if (code_.symbols[one.symbol].name == "%laneid") return 31;
    const int axis = axis_of(code_, one, "%tid");
    if (axis == none) return axis_of(code_, one, "%ntid") != none ? extent_bits : any_bits;
    const std::span<const int> block = code_.tuned(".reqntid");
    return axis < std::ssize(block) ? bits_between(0, width_of(block[axis] - 1)) : index_bits;
  }

  [[nodiscard]] std::uint64_t possible_bits(const value& one) const {
    if (one.is == kind::constant) return one.number;
    if (one.is == kind::special) return special_bits(one);
    if (one.is != kind::result || !is_evaluable(one) || one.form->high) return any_bits;
    const auto bits = [&](std::size_t at) { return at < one.inputs.size() ? result_.ones[one.inputs[at]] : 0; };
    const std::optional<std::int64_t> second = one.inputs.size() > 1 ? values_.integer(one.inputs[1]) : std::nullopt;
    const int shift = static_cast<int>(second.value_or(0) & 63);
    const auto found = [&]() -> std::uint64_t {
      switch (one.code) {
        case op::add: return sum_bits(bits(0), bits(1));
        case op::mul:
        case op::mad: return sum_bits(product_bits(bits(0), bits(1)), bits(2));
        case op::bit_and: return bits(0) & bits(1);
        case op::bit_or:
        case op::bit_xor:
        case op::selp: return bits(0) | bits(1);
        case op::shl: return second ? bits(0) << shift : any_bits;
        case op::shr: return second ? static_cast<std::int64_t>(bits(0)) >> shift : any_bits;
        case op::bfe:
          return one.form->type.is_signed() ? any_bits : bits_between(0, std::min<std::uint64_t>(bits(2), 64));
        case op::min:
          return one.form->type.is_signed() ? bits(0) | bits(1) : bits_between(0, width_of(std::min(bits(0), bits(1))));
        case op::cvt: return bits(0);
        default: return any_bits;
      }
    }();
    const int sign = (one.form->wide ? 2 : 1) * one.form->type.bits - 1;
    return sign < 64 && found >> sign != 0 ? found | any_bits << sign : found;
  }

  [[nodiscard]] maybe of_bit_operation(const value& one) const {
    const polynomial a = result_.input(one, 0), b = result_.input(one, 1);
    const std::uint64_t a_bits = result_.ones[one.inputs[0]], b_bits = result_.ones[one.inputs[1]];
    if (one.code == op::bit_or || one.code == op::bit_xor) return (a_bits & b_bits) == 0 ? maybe{a + b} : std::nullopt;
    const std::optional<std::int64_t> number = b.as_constant();
    if (!number) return std::nullopt;
    if (one.code == op::bit_and) return (a_bits & ~*number) == 0 || *number == 0xFFFFFFFF ? maybe{a} : std::nullopt;
    if (*number < 0 || *number > 62) return std::nullopt;
    if (one.code == op::shl) return a.times(std::int64_t{1} << *number);
    // LLVM extends a sign by shifting up by 32 and down again.
    const bool is_extension = one.form->type.bits == 64 && *number <= 32 && a.content() % (std::uint64_t{1} << 32) == 0;
    return is_extension ? maybe{a.divided(std::int64_t{1} << *number)} : std::nullopt;
  }

  [[nodiscard]] maybe of_result(const value& one) const {
    if (!is_evaluable(one) || one.form->high || !one.form->type.is_integer()) return std::nullopt;
    const auto input = [&](int at) { return result_.input(one, at); };
    switch (one.code) {
      case op::add: return input(0) + input(1);
      case op::sub: return input(0) - input(1);
      case op::neg: return input(0).times(-1);
      case op::bit_not: return polynomial::constant(-1) - input(0);
      case op::mul: return multiply(input(0), input(1));
      case op::mad: {
        const maybe product = multiply(input(0), input(1));
        return product ? maybe{*product + input(2)} : std::nullopt;
      }
      case op::bit_and:
      case op::bit_or:
      case op::bit_xor:
      case op::shl:
      case op::shr: return of_bit_operation(one);
      case op::cvt:
        return std::min(one.form->type.bits, one.form->source_type.bits) >= 32 ? maybe{input(0)} : std::nullopt;
      case op::cvta: return input(0);
      default: return std::nullopt;
    }
  }

  /// What all of a merge's inputs from before it, or all from its loop's latches, have in common.
  [[nodiscard]] maybe common_input(int id, bool from_latches) const {
    const value& merge = values_[id];
    maybe common;
    for (std::size_t at = 0; at < merge.inputs.size(); ++at) {
      const int from = flow_.blocks[merge.block].predecessors[at];
      if (flow_.dominates(merge.block, from) != from_latches) continue;
      if (!from_latches && merge.inputs[at] >= id) return std::nullopt;
      if (common && *common != result_.of[merge.inputs[at]]) return std::nullopt;
      common = result_.of[merge.inputs[at]];
    }
    return common;
  }

  /// A step was found in terms of the counters of outer loops, which have since been written out.
  [[nodiscard]] maybe written_out(const polynomial& step, int before) const {
    polynomial sum;
    for (const term& one : step.terms) {
      maybe product = polynomial::constant(one.factor);
      for (int at = 0; at < one.degree() && product; ++at) {
        const int atom = one.atoms[at];
        product = multiply(*product, atom < before ? result_.of[atom] : polynomial::atom(atom));
      }
      if (!product) return std::nullopt;
      sum = sum + *product;
    }
    return sum;
  }

  [[nodiscard]] maybe of_merge(int id) const {
    maybe start = common_input(id, false);
    if (!flow_.is_header(values_[id].block)) return start;
    const auto found = result_.steps.find(id);
    if (!start || found == result_.steps.end()) return std::nullopt;
    const maybe step = written_out(found->second, id);
    const maybe gone = step ? multiply(*step, polynomial::atom(result_.iteration(values_[id].loop))) : std::nullopt;
    return gone ? maybe{*start + *gone} : std::nullopt;
  }

  [[nodiscard]] int grid_axis(const polynomial& sum) const {
    if (sum.terms.size() != 2 || sum.terms[1].atoms[0] >= values_.size()) return none;
    const auto axis = [&](int atom, std::string_view name) {
      return atom < 0 ? none : axis_of(code_, values_[atom], name);
    };
    for (const auto& [thread, block] : {std::pair{sum.terms[0], sum.terms[1]}, {sum.terms[1], sum.terms[0]}}) {
      const int found = axis(thread.atoms[0], "%tid");
      if (found == none || thread.degree() != 1 || thread.factor != 1) continue;
      if (block.degree() == 1 && block.factor > 1 && axis(block.atoms[0], "%ctaid") == found) return found;
      for (const int first : {0, 1}) {
        if (block.degree() != 2 || block.factor != 1 || axis(block.atoms[first], "%ctaid") != found) continue;
        if (axis(block.atoms[1 - first], "%ntid") == found) return found;
      }
    }
    return none;
  }

  void solve() {
    std::map<polynomial, int> indices;
    for (int id = 0; id < values_.size(); ++id) {
      const value& one = values_[id];
      maybe sum;
      if (const std::optional<std::int64_t> number = values_.integer(id)) sum = polynomial::constant(*number);
      if (one.is == kind::offset) sum = result_.of[one.inputs[0]] + polynomial::constant(one.number);
      if (one.is == kind::result) sum = of_result(one);
      if (one.is == kind::merge) sum = of_merge(id);
      if (!sum || sum->terms.size() > most_terms) sum = polynomial::atom(id);
      if (const int axis = grid_axis(*sum); axis != none) {
        const int first = indices.try_emplace(*sum, id).first->second;
        result_.grid_indices[first] = {axis, *sum};
        sum = polynomial::atom(first);
      }
      result_.of[id] = std::move(*sum);
    }
  }

  void find_step(int id) {
    const value& merge = values_[id];
    if (merge.is != kind::merge || !flow_.is_header(merge.block)) return;
    const maybe next = common_input(id, true);
    if (!next) return;
    polynomial step = *next - polynomial::atom(id);
    if (step.any_atom([&](int atom) { return flow_.encloses(merge.loop, values_[atom].loop); })) return;
    result_.steps[id] = std::move(step);
  }

  algebra& result_;
  const function& code_;
  const flow_graph& flow_;
  const value_graph& values_;
};

}  // namespace

algebra::algebra(const function& code, const flow_graph& flow, const value_graph& values) {
  solver{*this, code, flow, values};
}

polynomial algebra::input(const value& one, int at) const {
  const polynomial& sum = of[one.inputs[at]];
  const std::optional<std::int64_t> number = sum.as_constant();
  return number && !one.form->wide ? polynomial::constant(sign_extended(*number, one.form->source_type.bits)) : sum;
}

std::optional<std::int64_t> algebra::most(const polynomial& sum) const {
  constexpr std::int64_t small = 1 << 24;
  std::int64_t total = 0;
  for (const term& one : sum.terms) {
    if (one.degree() > 1 || one.factor > small || one.factor < -small) return std::nullopt;
    if (one.degree() == 1 && (loop_of(one.atoms[0]) != none || ones[one.atoms[0]] > small)) return std::nullopt;
    total += one.degree() == 0 ? one.factor
                               : std::max<std::int64_t>(one.factor, 0) * static_cast<std::int64_t>(ones[one.atoms[0]]);
  }
  return total;
}

int axis_of(const function& code, const value& one, std::string_view name) {
  if (one.is != kind::special) return none;
  const std::string_view whole = code.symbols[one.symbol].name;
  const bool fits =
      whole.size() == name.size() + 2 && whole.starts_with(name) && whole.back() >= 'x' && whole.back() <= 'z';
  return fits ? whole.back() - 'x' : none;
}

}  // namespace lockstep::inspect::ptx
