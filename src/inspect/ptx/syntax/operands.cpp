#include "inspect/ptx/syntax/operands.hpp"

#include <bit>
#include <charconv>
#include <limits>

namespace lockstep::inspect::ptx {
namespace {

using kind = operand::kind;

constexpr int deepest = 32;
constexpr const char* too_deep = "this operand is nested more than 32 deep; write a constant as its value";

template <class Number, class... Base>
bool read_whole(std::string_view text, Number& number, Base... base) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return failure == std::errc{} && end == text.data() + text.size();
}

/// How tightly an operator binds. 0 for another token, and for `|`, which pairs the results of a comparison.
int binding_of(const token& next, bool in_parentheses) {
  if (next.is != token::kind::mark) return 0;
  switch (next.text[0]) {
    case '|': return in_parentheses ? 1 : 0;
    case '^': return 2;
    case '&': return 3;
    case '<':
    case '>': return 4;
    case '+':
    case '-': return 5;
    case '*':
    case '/':
    case '%': return 6;
    default: return 0;
  }
}

std::optional<std::uint64_t> apply(char sign, std::int64_t left, std::int64_t right) {
  const auto a = static_cast<std::uint64_t>(left), b = static_cast<std::uint64_t>(right);
  switch (sign) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return left >> (b & 63);
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: break;
  }
  if (b == 0) return std::nullopt;
  if (sign == '%') return a % b;
  return right == -1 ? -a : static_cast<std::uint64_t>(left / right);
}

}  // namespace

void operand_parser::read(function& in, instruction& of) {
  function_ = &in;
  in_call_ = of.form->code == op::call;
  open_.clear();
  if (!tokens_.at(';')) {
    do open_.push_back(any(0));
    while (tokens_.take_if(','));
  }
  const operand all = gather(kind::list, 0);
  of.first = all.index;
  of.count = all.parts;
}

std::int64_t operand_parser::integer(std::string_view what) {
  if (tokens_.at(token::kind::word)) tokens_.unexpected(what);
  const int line = tokens_.peek().line;
  const operand value = expression(1, 0);
  if (value.is != kind::integer) tokens_.fail(line, std::string{what} + " must be an integer");
  return value.number;
}

int operand_parser::count(std::string_view what) {
  if (!tokens_.at(token::kind::number)) tokens_.unexpected(what);
  const int line = tokens_.peek().line;
  const operand value = literal();
  if (value.is != kind::integer || value.number < 0 || value.number > std::numeric_limits<int>::max()) {
    tokens_.fail(line, std::string{what} + " must be an integer below 2^31");
  }
  return static_cast<int>(value.number);
}

operand operand_parser::any(int depth) {
  const operand first = single(depth);
  if (!tokens_.take_if('|')) return first;
  const std::size_t start = open_.size();
  open_.push_back(first);
  const operand second = single(depth);
  open_.push_back(second);
  return gather(kind::pair, start);
}

operand operand_parser::single(int depth) {
  if (depth > deepest) tokens_.fail(tokens_.peek().line, too_deep);
  if (tokens_.take_if('[')) return group(kind::address, ']', depth);
  if (tokens_.take_if('{')) return group(kind::vector, '}', depth);
  if (in_call_ && depth == 0 && tokens_.take_if('(')) return group(kind::list, ')', depth);

  operand value = expression(1, depth);
  if (value.is == kind::name && tokens_.take_if('[')) {  // an element of an array
    const data_type* type = function_->symbols[value.index].type;
    const auto element = static_cast<std::uint64_t>(integer("a constant index"));
    value.number = static_cast<std::int64_t>(element * static_cast<std::uint64_t>(type != nullptr ? type->bytes() : 1));
    tokens_.expect(']');
  }
  if (value.is == kind::name && tokens_.at(token::kind::directive)) tokens_.take();  // a selector such as .b0
  return value;
}

operand operand_parser::group(kind is, char close, int depth) {
  const std::size_t start = open_.size();
  if (is != kind::list || !tokens_.at(close)) {
    do {
      const operand part = single(depth + 1);
      open_.push_back(part);
    } while (tokens_.take_if(','));
  }
  tokens_.expect(close);
  if (is == kind::address && tokens_.peek().text == ".unified") tokens_.take();
  return gather(is, start);
}

operand operand_parser::gather(kind is, std::size_t start) {
  const std::size_t parts = open_.size() - start;
  if (parts > 4096) tokens_.fail(tokens_.peek().line, "this instruction has more operands than any of PTX");
  const operand whole{
      .index = static_cast<int>(function_->operands.size()), .parts = static_cast<std::uint16_t>(parts), .is = is};
  for (std::size_t at = start; at < open_.size(); ++at) function_->operands.push_back(open_[at]);
  open_.resize(start);
  return whole;
}

operand operand_parser::expression(int binding, int depth) {
  operand left = term(depth);
  const auto next_binding = [&] { return binding_of(tokens_.peek(), binding != 1); };
  for (int found = next_binding(); found >= std::max(binding, 1); found = next_binding()) {
    const token sign = tokens_.take();
    if (sign.text == "<" || sign.text == ">") tokens_.expect(sign.text[0]);
    operand right = expression(found + 1, depth + 1);
    if (sign.text == "+" && left.is == kind::integer) std::swap(left, right);
    const bool is_offset = left.is == kind::name && (sign.text == "+" || sign.text == "-");
    if (right.is != kind::integer || (left.is != kind::integer && !is_offset)) {
      tokens_.fail(sign.line, "an operand can compute with integer constants alone");
    }
    const std::optional<std::uint64_t> result = apply(sign.text[0], left.number, right.number);
    if (!result) tokens_.fail(sign.line, "this constant divides by zero");
    left.number = static_cast<std::int64_t>(*result);
  }
  return left;
}

operand operand_parser::term(int depth) {
  if (tokens_.at(token::kind::word)) {
    const std::string_view name = tokens_.take().text;
    if (name == "_") return {};
    if (name == "WARP_SZ") return {.number = 32, .is = kind::integer};
    return {.index = names_.resolve(name), .is = kind::name};
  }
  if (tokens_.at(token::kind::number)) return literal();
  if (depth > deepest) tokens_.fail(tokens_.peek().line, too_deep);
  if (tokens_.take_if('(')) {
    const operand inner = expression(0, depth + 1);
    tokens_.expect(')');
    return inner;
  }
  if (!tokens_.at('-') && !tokens_.at('!') && !tokens_.at('~') && !tokens_.at('+')) tokens_.unexpected("an operand");

  const char sign = tokens_.take().text[0];
  operand value = term(depth + 1);
  const auto bits = static_cast<std::uint64_t>(value.number);
  if (sign == '+') return value;
  if (value.is == kind::integer) {
    if (sign == '-') value.number = static_cast<std::int64_t>(-bits);
    if (sign == '~') value.number = ~value.number;
    if (sign == '!') value.number = bits == 0 ? 1 : 0;
  } else if (value.is_literal()) {
    value.number = static_cast<std::int64_t>(bits ^ std::uint64_t{1} << (value.is == kind::float32 ? 31 : 63));
  } else {
    value.negated = !value.negated;
  }
  return value;
}

operand operand_parser::literal() {
  std::string_view text = tokens_.peek().text;
  const char radix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';  // lower case
  std::uint64_t bits = 0;
  kind is = kind::integer;
  bool good = false;
  if (radix == 'f' || radix == 'd') {
    is = radix == 'f' ? kind::float32 : kind::float64;
    good = text.size() == (radix == 'f' ? 10U : 18U) && read_whole(text.substr(2), bits, 16);
  } else if (radix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    is = kind::float64;
    good = read_whole(text, value);
    bits = std::bit_cast<std::uint64_t>(value);
  } else {
    if (text.ends_with('U')) text.remove_suffix(1);
    if (radix == 'x' || radix == 'b') {
      good = read_whole(text.substr(2), bits, radix == 'x' ? 16 : 2);
    } else {
      good = read_whole(text, bits, text.starts_with('0') ? 8 : 10);
    }
  }
  if (!good) tokens_.unexpected("a number of at most 64 bits, such as 12, 0xFF, 1.5 or 0f3FC00000");
  tokens_.take();
  return {.number = static_cast<std::int64_t>(bits), .is = is};
}

}  // namespace lockstep::inspect::ptx
