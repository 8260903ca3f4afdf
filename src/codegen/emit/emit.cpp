#include "codegen/emit/emit.hpp"

#include <lockstep/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace lockstep::compiler {
namespace {

using ir::instruction;
using ir::prim;

/// An expression is uniform when it is the same for all elements. It is then written once, as a plain number.
std::vector<bool> find_varying(const ir::program& code) {
  std::vector<bool> varying(code.code.size());
  for (std::size_t id = 0; id < varying.size(); ++id) {
    const instruction& each = code.code[id];
    varying[id] = each.code == prim::parameter || each.code == prim::load || each.code == prim::load_at ||
                  (is_statement(each.code) && each.code != prim::loop) ||
                  std::ranges::any_of(each.in, [&](std::int32_t in) { return in >= 0 && varying[in]; });
  }
  return varying;
}

bool is_comparison(prim code) { return code >= prim::equal && code <= prim::less_equal; }

/// `last_type` is that of the last operand.
std::string spelled(const dialect& language, bool vector, const instruction& each, std::string_view result_type,
                    std::vector<std::string> in, dtype last_type) {
  const auto fits = [&](const spelling& row) {
    return row.code == each.code && (row.kinds & ir::kind_bit(ir::kind_of(last_type))) != 0;
  };
  in.resize(3);
  for (const std::span<const spelling> rows : {vector ? language.vectors : language.scalars, scalar_spellings})
    if (const auto row = std::ranges::find_if(rows, fits); row != rows.end())
      return fmt::format(fmt::runtime(row->pattern), in[0], in[1], in[2], fmt::arg("T", result_type),
                         fmt::arg("U", ir::bytes_of(each.type) == 8 ? "u64" : "u32"));
  throw internal_error("emitter: an instruction that it cannot spell");
}

std::string literal(const dialect& language, dtype type, ir::word bits) {
  if (type == bool_) return bits != 0 ? "true" : "false";
  if (!ir::is_float(type))
    return fmt::format(fmt::runtime(bits < 4096 ? "{}({})" : "{}({:#x}u)"), type_name(type), bits);
  const double number = type == float32 ? ir::from_word<float>(bits) : ir::from_word<double>(bits);
  if (const dtype word = ir::unsigned_type(ir::bytes_of(type)); !std::isfinite(number))
    return spelled(language, false, {prim::bit_cast, type}, type_name(type), {literal(language, word, bits)}, word);
  // The shortest decimal that reads back as the same number.
  std::string digits = type == float32 ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (type == float32) digits += 'f';
  return std::signbit(number) ? "(" + digits + ")" : digits;
}

}  // namespace

std::string_view type_name(dtype type) {
  constexpr std::string_view names[] = {"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"};
  return names[static_cast<int>(type)];
}

int widest_lane(const ir::program& code) {
  const std::vector<bool> varying = find_varying(code);
  int widest = 1;
  for (std::size_t id = 0; id < varying.size(); ++id) {
    const instruction& each = code.code[id];
    if (varying[id])
      widest =
          std::max({widest, ir::bytes_of(each.type), each.code == prim::call ? widest_lane(each.callee->body) : 1});
  }
  for (const std::int32_t id : code.results) widest = std::max(widest, ir::bytes_of(code.code[id].type));
  return widest;
}

class emitter::writer {
public:
  writer(emitter& file, const ir::program& code, int ways, bool vector, const outside_spelling& outside)
      : file_(file), code_(code), ways_(ways), vector_(vector), outside_(outside), varying_(find_varying(code)) {}

  text write() && {
    for (int id = 0; id < std::ssize(code_.code); ++id) write_instruction(id);
    write_reports();
    text result{std::move(text_), std::vector<std::vector<std::string>>(ways_)};
    for (int way = 0; way < ways_; ++way)
      for (const std::int32_t id : code_.results) result.results[way].push_back(lanes_of(id, way));
    return result;
  }

private:
  template <class... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... args) {
    text_.append(2 * (loops_.size() + 1), ' ');
    fmt::format_to(std::back_inserter(text_), pattern, std::forward<Args>(args)...);
    text_ += '\n';
  }

  [[nodiscard]] dtype type_of(int id) const { return code_.code[id].type; }
  [[nodiscard]] dtype mask_type() const { return ir::signed_type(file_.lane_bytes_); }
  [[nodiscard]] bool is_vector(int id) const { return vector_ && varying_[id]; }
  [[nodiscard]] std::string declared_type(int id) const {
    return is_vector(id) ? file_.varying_type(type_of(id)) : std::string{type_name(type_of(id))};
  }

  [[nodiscard]] std::string name(int id, int way) const {
    if (code_.code[id].code == prim::constant) return literal(file_.dialect_, type_of(id), code_.code[id].immediate);
    return varying_[id] && ways_ > 1 ? fmt::format("v{}_{}", id, way) : fmt::format("v{}", id);
  }

  /// The value for every lane, even if it is uniform.
  [[nodiscard]] std::string lanes_of(int id, int way) const {
    if (!vector_ || varying_[id]) return name(id, way);
    const std::string type = file_.varying_type(type_of(id));
    if (type_of(id) == bool_) return fmt::format("({}{{}} - {}({}))", type, type_name(mask_type()), name(id, way));
    return fmt::format("({} - {}{{}})", name(id, way), type);  // adding to zero would lose the sign of -0
  }

  /// GCC converts lane by lane if the width more than doubles or halves.
  [[nodiscard]] static std::string converted(std::string vector, dtype from, dtype to) {
    while (from != to) {
      const int bytes = std::clamp(ir::bytes_of(to), ir::bytes_of(from) / 2, 2 * ir::bytes_of(from));
      const bool last = bytes == ir::bytes_of(to) || ir::is_float(from) || ir::is_float(to);
      from = last ? to : ir::is_signed(from) ? ir::signed_type(bytes) : ir::unsigned_type(bytes);
      vector = fmt::format("__builtin_convertvector({}, v{})", vector, type_name(from));
    }
    return vector;
  }

  [[nodiscard]] std::string mask_for(std::string mask, dtype numbers) const {
    return numbers == bool_ ? mask : converted(std::move(mask), mask_type(), ir::signed_type(ir::bytes_of(numbers)));
  }

  [[nodiscard]] std::string spell(int id, std::vector<std::string> in, dtype last_type) const {
    return spelled(file_.dialect_, is_vector(id), code_.code[id], declared_type(id), std::move(in), last_type);
  }

  std::string expression(int id, int way) {
    const instruction& each = code_.code[id];
    const bool vector = is_vector(id);
    std::vector<std::string> in;
    dtype last_type = each.type;
    for (int k = 0; k < 4 && each.in[k] >= 0; ++k) {
      const bool is_offset = each.code == prim::load_at || (each.code == prim::store_at && k == 1);
      in.push_back(vector && !is_offset ? lanes_of(each.in[k], way) : name(each.in[k], way));
      last_type = type_of(each.in[k]);
    }
    if (each.code <= prim::load_at || each.code >= prim::store) return outside_(each, way, in);
    if (each.code == prim::call)
      return fmt::format("{}({})", file_.function_name(*each.callee, vector), fmt::join(in, ", "));
    if (each.code == prim::rarely)
      return fmt::format(
          fmt::runtime(vector ? "ls::rarely({}, {}, {}, {})" : "__builtin_expect({0}, 0) ? {2}({3}) : {1}"), in[0],
          in[1], file_.function_name(*each.callee, false), fmt::join(std::span{in}.subspan(2), ", "));
    if (!vector) return spell(id, in, last_type);

    if (each.code == prim::convert && last_type != bool_) return converted(in[0], last_type, each.type);
    if (each.code == prim::convert || each.code == prim::select) in[0] = mask_for(in[0], each.type);
    if (!is_comparison(each.code)) return spell(id, in, last_type);
    const dtype compared = ir::signed_type(ir::bytes_of(last_type));
    return converted(fmt::format("(v{})({})", type_name(compared), spell(id, in, last_type)), compared, mask_type());
  }

  void write_instruction(int id) {
    const instruction& each = code_.code[id];
    if (each.code == prim::constant) return;
    // A report is a branch, and a GPU's compiler moves no load above one: each gather would wait for the one before.
    if (each.code == prim::report_unless && !vector_) return reports_.push_back(id);
    if (each.code == prim::loop || each.code == prim::leave_unless || each.code == prim::assign ||
        each.code == prim::end_loop)
      write_reports();
    if (each.code == prim::loop) return open_loop(id);
    if (each.code == prim::leave_unless) return leave_unless(each.in[0]);
    if (each.code == prim::end_loop) {
      if (is_endless(loops_.back())) masking_.pop_back();
      loops_.pop_back();
      return line("}}");
    }
    if (each.code == prim::assign && code_.code[id - 1].code != prim::assign && vector_ && is_endless(loops_.back()))
      assign_while_all_are_active(id);
    for (int way = 0; way < (varying_[id] ? ways_ : 1); ++way) {
      if (each.code == prim::carry)
        line("{} {} = {};", declared_type(id), name(id, way), lanes_of(each.in[0], way));
      else if (each.code == prim::assign)
        assign(each, way);
      else if (each.code == prim::report_unless)
        report_unless(each, way);
      else if (is_statement(each.code))
        line("{}", expression(id, way));
      else
        line("const {} {} = {};", declared_type(id), name(id, way), expression(id, way));
    }
  }

  [[nodiscard]] bool is_endless(int loop) const { return code_.code[loop].in[0] < 0; }
  [[nodiscard]] static std::string active(int loop, int way) { return fmt::format("active{}_{}", loop, way); }

  void open_loop(int id) {
    if (!file_.dialect_.unroll.empty()) line("{}", fmt::format(fmt::runtime(file_.dialect_.unroll), unroll_count(id)));
    if (is_endless(id))
      line("for (;;) {{");
    else
      line("for (i32 v{0} = 0; v{0} < {1}; ++v{0}) {{", id, name(code_.code[id].in[0], 0));
    loops_.push_back(id);
  }

  /// Enough for the loop's own instructions not to matter.
  [[nodiscard]] int unroll_count(int loop) const {
    ir::program body;
    for (int id = loop + 1; code_.code[id].code != prim::end_loop; ++id) {
      if (code_.code[id].code == prim::loop) return 1;
      if (code_.code[id].code != prim::assign) body.code.push_back(code_.code[id]);
    }
    return static_cast<int>(
        std::bit_floor(std::clamp(256U / std::max(1, body.cost() * ways_), 1U, is_endless(loop) ? 4U : 16U)));
  }

  [[nodiscard]] std::string among_active(const std::string& mask, int way) const {
    return masking_.empty() ? mask : fmt::format("{} & {}", mask, active(masking_.back(), way));
  }

  void write_reports() {
    for (const int id : std::exchange(reports_, {}))
      for (int way = 0; way < (varying_[id] ? ways_ : 1); ++way) report_unless(code_.code[id], way);
  }

  void report_unless(const instruction& each, int way) {
    const std::string holds = lanes_of(each.in[0], way);
    line("{}({}, {}, {});", file_.dialect_.report, vector_ ? among_active("~" + holds, way) : "!" + holds,
         lanes_of(each.in[1], way), name(each.in[2], way));
  }

  /// A lane that has left keeps its variables, so its condition stays false, and no mask passes from iteration to
  /// iteration.
  void leave_unless(int condition) {
    std::vector<std::string> masks;
    for (int way = 0; way < ways_ && vector_; ++way)
      line("const v{} {} = {};", type_name(mask_type()), masks.emplace_back(active(loops_.back(), way)),
           among_active(lanes_of(condition, way), way));
    masking_.push_back(loops_.back());
    if (!vector_) return line("if (!{}) break;", name(condition, 0));
    line("if (!ls::any({})) break;", fmt::join(masks, " | "));
  }

  /// Until a lane leaves, the next iteration need not wait for blends.
  void assign_while_all_are_active(int first) {
    std::vector<std::string> masks(ways_);
    for (int way = 0; way < ways_; ++way) masks[way] = active(loops_.back(), way);
    line("if (ls::needs_no_blend({})) {{", fmt::join(masks, " & "));
    for (int id = first; code_.code[id].code == prim::assign; ++id)
      for (int way = 0; way < ways_; ++way)
        line("  {} = {};", name(code_.code[id].in[0], way), lanes_of(code_.code[id].in[1], way));
    line("  continue;");
    line("}}");
  }

  void assign(const instruction& each, int way) {
    const std::string variable = name(each.in[0], way), next = lanes_of(each.in[1], way);
    if (vector_ && is_endless(loops_.back()))
      line("{0} = {1} ? {2} : {0};", variable, mask_for(active(loops_.back(), way), each.type), next);
    else
      line("{} = {};", variable, next);
  }

  emitter& file_;
  const ir::program& code_;
  int ways_;
  bool vector_;
  const outside_spelling& outside_;
  std::vector<bool> varying_;
  std::vector<int> loops_;    ///< those that are open
  std::vector<int> masking_;  ///< those of them that some elements may have left by now
  std::vector<int> reports_;  ///< put off until the end of this stretch of straight code
  std::string text_;
};

emitter::text emitter::write(const ir::program& code, int ways, const outside_spelling& outside) {
  return writer{*this, code, ways, !dialect_.vectors.empty(), outside}.write();
}

std::string emitter::varying_type(dtype type) const {
  if (dialect_.vectors.empty()) return std::string{type_name(type)};
  return fmt::format("v{}", type_name(type == bool_ ? ir::signed_type(lane_bytes_) : type));
}

std::string emitter::function_name(const ir::function& callee, bool vector) {
  const dtype result = callee.body.code[callee.body.results[0]].type;
  if (mode_ == math_mode::fast && result == float32)
    for (const approximation& each : dialect_.approximations)
      if (each.function == callee.name) return std::string{each.replacement};
  if (const auto known = names_.find({&callee, vector}); known != names_.end()) return known->second;

  const auto type = [&](dtype each) { return vector ? varying_type(each) : std::string{type_name(each)}; };
  const outside_spelling parameter = [](const instruction& each, int, auto) {
    return fmt::format("x{}", each.immediate);
  };
  const text body = writer{*this, callee.body, 1, vector, parameter}.write();
  const bool rare = callee.plain == nullptr;
  std::string name = fmt::format("{}_{}", callee.name, rare ? std::to_string(names_.size()) : type(result));
  std::vector<std::string> parameters;
  for (const dtype each : callee.parameters) parameters.push_back(fmt::format("{} x{}", type(each), parameters.size()));
  functions_ +=
      fmt::format("\n{} {} {}({}) {{\n{}  return {};\n}}\n", rare ? dialect_.rare_function : dialect_.inline_function,
                  type(result), name, fmt::join(parameters, ", "), body.statements, body.results[0][0]);
  return names_[{&callee, vector}] = std::move(name);
}

std::string emitter::write_reduction(const ir::program& combine, std::span<const ir::word> identity,
                                     std::string_view member_prefix) {
  const text body = write(combine, 1, [&](const instruction& each, int, auto) {
    return fmt::format("{}.p{}", each.immediate < identity.size() ? 'a' : 'b', each.immediate % identity.size());
  });
  ir::program constants;
  std::string members;
  for (std::size_t part = 0; part < identity.size(); ++part) {
    const dtype type = combine.code[combine.results[part]].type;
    members += fmt::format(" {}{} p{};", member_prefix, varying_type(type), part);
    constants.code.push_back({.code = prim::constant, .type = type, .immediate = identity[part]});
    constants.results.push_back(static_cast<std::int32_t>(part));
  }
  return fmt::format(
      "\ntypedef struct {{{1} }} part;\n{0} part identity(void) {{ const part c = {{{2}}}; return c; }}\n"
      "{0} part combine(const part{5} a, const part{5} b) {{\n{3}  const part c = {{{4}}};\n  return c;\n}}\n",
      dialect_.inline_function, members, fmt::join(write(constants, 1, {}).results[0], ", "), body.statements,
      fmt::join(body.results[0], ", "), dialect_.by_reference);
}

std::string emitter::preamble() const { return fmt::format("{}{}{}", dialect_.types, dialect_.prelude, functions_); }

}  // namespace lockstep::compiler
