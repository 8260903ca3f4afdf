#include "inspect/ptx/explain/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "inspect/ptx/analysis/integers.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

using kind = value::kind;

constexpr std::size_t longest_formula = 48, longest_index = 72;

/// "row", of "int row = blockIdx.y * blockDim.y + threadIdx.y;".
std::string index_name_in(std::string_view line, char axis) {
  const std::size_t use = line.find(fmt::format("threadIdx.{}", axis));
  const std::size_t equals = use == std::string_view::npos ? use : line.rfind('=', use);
  if (equals == std::string_view::npos) return "";
  const std::string_view sum = line.substr(equals, line.find_first_of(",;", use) - equals);
  const bool is_just_that = std::ranges::count(sum, '+') == 1 && std::ranges::count(sum, '*') == 1 &&
                            sum.find_first_of("-/%<>&[") == std::string_view::npos && !has(sum, "2") &&
                            has(sum, "blockIdx");
  const std::string_view left = trimmed(line.substr(0, equals));
  const std::string_view name = left.substr(left.find_last_of(" \t,(") + 1);
  return is_just_that && name.find_first_of("[]*+.") == std::string_view::npos ? std::string{name} : "";
}

std::string with_offset(std::string text, std::int64_t offset) {
  if (offset == 0) return text;
  const auto size = static_cast<std::uint64_t>(offset);
  return fmt::format("{} {} {}", text, offset < 0 ? '-' : '+', offset < 0 ? -size : size);
}

/// The operator that is true if the relation is `truth`.
std::string_view sign_of(relation is, bool truth) {
  switch (is) {
    case relation::eq: return truth ? "==" : "!=";
    case relation::ne: return truth ? "!=" : "==";
    case relation::lt: return truth ? "<" : ">=";
    case relation::le: return truth ? "<=" : ">";
    case relation::gt: return truth ? ">" : "<=";
    case relation::ge: return truth ? ">=" : "<";
    default: return "?";
  }
}

}  // namespace

std::string_view sign_of(op code, bool is_predicate) {
  switch (code) {
    case op::add: return "+";
    case op::sub: return "-";
    case op::mul: return "*";
    case op::div: return "/";
    case op::rem: return "%";
    case op::bit_and: return is_predicate ? "&&" : "&";
    case op::bit_or: return is_predicate ? "||" : "|";
    case op::bit_xor: return is_predicate ? "!=" : "^";
    case op::shl: return "<<";
    case op::shr: return ">>";
    default: return "";
  }
}

std::string enclosed(const std::string& formula) {
  const bool is_enclosed = formula.starts_with('(') && formula.find(')') + 1 == formula.size();
  return has(formula, " ") && !is_enclosed ? "(" + formula + ")" : formula;
}

std::string literal_text(operand::kind is, std::int64_t number, const data_type& type) {
  const bool is_bits = is == operand::kind::integer && type.is_float() && type.packed == 1;
  if (is == operand::kind::float32 || (is_bits && type.bits == 32)) {
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(number)));
  }
  if (is == operand::kind::float64 || (is_bits && type.bits == 64))
    return fmt::format("{}", std::bit_cast<double>(number));
  if (type.is == data_type::family::predicate) return number != 0 ? "true" : "false";
  const bool is_mask = type.is_float() || (type.is == data_type::family::bits && (number > 4096 || number < -4096));
  const std::uint64_t ones =
      type.bits * type.packed < 64 ? (std::uint64_t{1} << type.bits * type.packed) - 1 : ~std::uint64_t{0};
  return is_mask ? fmt::format("{:#x}", number & ones) : fmt::format("{}", number);
}

value_printer::value_printer(const analysis& facts, source_files& sources, std::vector<int> loop_numbers)
    : facts_(facts), parameters_(sources.parameter_names(facts.code)), loop_numbers_(std::move(loop_numbers)) {
  std::vector<std::string> taken = parameters_;
  for (const auto& [id, index] : facts.sums.grid_indices) {
    const int at = facts.values[id].at;
    const char axis = static_cast<char>('x' + index.axis);
    std::string name = at == none ? "" : index_name_in(sources.line_of(facts.code.instructions[at].source).text, axis);
    if (name.empty()) name = fmt::format("i{}", axis);
    while (std::ranges::count(taken, name) > 0) name += '\'';
    indices_[id] = name;
    taken.push_back(name);
  }
}

std::string value_printer::of_symbol(const symbol& named) const {
  if (named.is == symbol::kind::parameter && named.position < std::ssize(parameters_))
    return parameters_[named.position];
  if (named.is == symbol::kind::special) {
    const std::string_view cuda = find_special(named.name)->cuda;
    if (!cuda.empty())
      return std::string{cuda}.append(named.name.substr(std::min(named.name.find('.'), named.name.size())));
  }
  // A fragment has the names of parameters without their declarations.
  if (const std::size_t at = named.name.rfind("_param_");
      at != std::string_view::npos && named.is == symbol::kind::outside) {
    return fmt::format("arg{}", named.name.substr(at + 7));
  }
  if (named.name.starts_with("__local_depot")) return "stack";
  return named.name.starts_with("_Z") ? short_name(named.name) : std::string{named.name};
}

std::string value_printer::name_of(int atom) const {
  if (const int loop = facts_.sums.loop_of(atom); loop != none) return fmt::format("trip{}", loop_numbers_[loop]);
  if (const auto found = indices_.find(atom); found != indices_.end()) return found->second;
  const value& one = facts_.values[atom];
  if (one.is != kind::special && one.is != kind::parameter && one.is != kind::address) return "";
  const symbol& named = facts_.code.symbols[one.symbol];
  if (one.is == kind::special && find_special(named.name)->differs == extent::warps) return "";  // a clock moves on
  const bool is_part = one.is == kind::parameter && (one.number != 0 || (one.form != nullptr && named.bytes > 8));
  return is_part ? fmt::format("{}@{}", of_symbol(named), one.number) : of_symbol(named);
}

std::string value_printer::name_or_register(int atom) const {
  if (std::string name = name_of(atom); !name.empty()) return name;
  const value& one = facts_.values[atom];
  if (is_any_of(one.code, {op::bit_and, op::rem, op::div, op::shr}) && one.form->type.is_integer()) {
    const std::string a = formula_of(one.inputs[0]), b = formula_of(one.inputs[1]);
    if (!a.empty() && !b.empty()) return fmt::format("({} {} {})", enclosed(a), sign_of(one.code, false), enclosed(b));
  }
  const int held_in = one.symbol;
  return held_in == none ? "?" : std::string{facts_.code.symbols[held_in].name};
}

std::string value_printer::of_sum(const polynomial& sum) const {
  const auto rank = [&](const term& one) {
    const int atom = one.atoms[0];
    const bool is_pointer = one.degree() == 1 && one.factor == 1 && facts_.sums.loop_of(atom) == none &&
                            (facts_.values[atom].is == kind::address || facts_.values[atom].is_wide_parameter());
    return std::tuple{one.factor < 0, !is_pointer, -one.degree()};
  };
  std::vector<term> terms = sum.terms;
  std::ranges::stable_sort(terms, {}, rank);
  std::string text;
  for (const term& one : terms) {
    const std::uint64_t size = one.factor < 0 ? -static_cast<std::uint64_t>(one.factor) : one.factor;
    std::vector<std::string> factors;
    if (size != 1 || one.degree() == 0) factors.push_back(fmt::format("{}", size));
    for (const int atom : one.used_atoms()) factors.push_back(name_or_register(atom));
    if (!text.empty()) text += one.factor < 0 ? " - " : " + ";
    if (text.empty() && one.factor < 0) text = "-";
    text += join(factors, " * ");
  }
  return text.empty() ? "0" : text;
}

std::string value_printer::formula_of(int id) const {
  const polynomial& sum = facts_.sums.of[id];
  if (sum.any_atom([&](int atom) { return facts_.sums.loop_of(atom) != none || name_of(atom).empty(); })) return "";
  const std::string text = of_sum(sum);
  return text.size() <= longest_formula ? text : "";
}

std::string value_printer::of_value(int id, const data_type& type) const {
  const value& one = facts_.values[id];
  if (one.is == kind::constant) return literal_text(one.literal, one.number, type);
  const std::string formula = formula_of(id);
  return formula.empty() ? name_or_register(id) : formula;
}

std::string value_printer::of_parts(const operand& whole, const data_type* read_as) const {
  std::vector<std::string> parts;
  for (int at = whole.index; at < whole.index + whole.parts; ++at) {
    parts.push_back(read_as != nullptr ? of_operand(at, *read_as) : of_target(at));
  }
  if (whole.is == operand::kind::vector && parts.size() > 4) parts = {parts.front(), "...", parts.back()};
  const std::string inside = join(parts, ", ");
  if (whole.is == operand::kind::vector) return "{" + inside + "}";
  return whole.is == operand::kind::address ? "[" + inside + "]" : inside;
}

std::string value_printer::of_target(int index) const {
  const operand& one = facts_.code.operands[index];
  if (!one.is_leaf()) return of_parts(one, nullptr);
  if (one.is != operand::kind::name) return one.is_literal() ? literal_text(one.is, one.number, {}) : "_";
  return with_offset((one.negated ? "!" : "") + of_symbol(facts_.code.symbols[one.index]), one.number);
}

std::string value_printer::of_operand(int index, const data_type& type) const {
  const operand& one = facts_.code.operands[index];
  if (!one.is_leaf()) return of_parts(one, &type);
  if (one.is_literal()) return literal_text(one.is, one.number, type);
  if (const int id = facts_.values.read[index]; id != none && one.is == operand::kind::name) {
    if (facts_.values[id].is == kind::constant) return of_value(id, type);
    if (std::string name = formula_of(id); !name.empty() && !has(name, " ")) return name;
  }
  return of_target(index);
}

std::string value_printer::of_place(const access& one) const {
  const polynomial& address = facts_.sums.of[one.address];
  if (one.base != none) {
    const polynomial offset = address - polynomial::atom(one.base);
    const std::int64_t element = facts_.code.instructions[one.at].form->type.bytes();
    const std::string base = name_or_register(one.base);
    const std::string text = element > 0 && offset.content() % element == 0
                                 ? fmt::format("{}[{}]", base, of_sum(offset.divided(element)))
                                 : fmt::format("{}[byte {}]", base, of_sum(offset));
    if (text.size() <= longest_index && !has(text, "?")) return text;
  }
  for (int index = 0; const operand& part : facts_.code.operands_of(facts_.code.instructions[one.at])) {
    const int at = facts_.code.instructions[one.at].first + index++;
    if (part.is == operand::kind::address && facts_.values.read[at] == one.address)
      return std::string{to_string(one.in)} + of_target(at);
  }
  return fmt::format("{}[{}]", to_string(one.in), name_or_register(one.address));
}

std::string value_printer::comparison(const mnemonic& form, const std::string& a, const std::string& b, bool truth) {
  if (form.compares == relation::both_numbers || form.compares == relation::either_nan) {
    const std::string test = a == b ? fmt::format("isnan({})", a) : fmt::format("isunordered({}, {})", a, b);
    return truth == (form.compares == relation::either_nan) ? test : "!" + test;
  }
  const std::string_view sign = sign_of(form.compares, truth), opposite = sign_of(form.compares, !truth);
  // In C++ only != holds for a NaN.
  const bool holds_for_nan = form.true_if_nan == truth;
  if (!form.type.is_float() || holds_for_nan == (sign == "!=")) return fmt::format("{} {} {}", a, sign, b);
  if (sign == "!=" || sign == "==") return fmt::format("{}islessgreater({}, {})", sign == "==" ? "!" : "", a, b);
  return fmt::format("!({} {} {})", a, opposite, b);
}

std::string value_printer::of_condition(int id, bool truth, int depth) const {
  const value& one = facts_.values[id];
  const bool is_logic = depth < 6 && one.is_logic();
  const std::optional<std::int64_t> flip =
      is_logic && one.code == op::bit_xor ? facts_.values.integer(one.inputs[1]) : std::nullopt;
  if ((one.is == kind::negation && depth < 12) || (is_logic && one.code == op::bit_not) || flip) {
    return of_condition(one.inputs[0], flip == 0 ? truth : !truth, depth + 1);
  }
  if (is_logic && (one.code == op::bit_and || one.code == op::bit_or)) {
    const bool is_and = (one.code == op::bit_and) == truth;
    const auto side = [&](int input) {
      const std::string text = of_condition(input, truth, depth + 1);
      return has(text, is_and ? " || " : " && ") ? "(" + text + ")" : text;
    };
    return side(one.inputs[0]) + (is_and ? " && " : " || ") + side(one.inputs[1]);
  }
  if (one.code == op::setp && one.inputs.size() == 2) {
    const auto side = [&](int at) {
      const int input = one.inputs[at];
      const std::string text = of_value(input, one.form->type);
      // The register that first held these bits may have another type.
      const int first = facts_.values[input].symbol;
      const bool is_register = first != none && facts_.code.symbols[first].is == symbol::kind::reg &&
                               text == facts_.code.symbols[first].name;
      return is_register ? of_target(facts_.code.instructions[one.at].first + 1 + at) : text;
    };
    return comparison(*one.form, side(0), side(1), truth);
  }
  return (truth ? "" : "!") + of_value(id, *find_type("pred"));
}

}  // namespace lockstep::inspect::ptx
