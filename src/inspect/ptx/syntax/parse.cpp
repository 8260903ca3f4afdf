// The statements of PTX.
#include <lockstep/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "inspect/ptx/syntax/operands.hpp"

namespace lockstep::inspect::ptx {
namespace {

using enum token::kind;

/// Instructions, operands and lines are counted in `int`.
constexpr std::size_t longest_text = std::size_t{1} << 31;
constexpr int deepest_scope = 64;

bool is_linkage(std::string_view text) {
  return text == ".visible" || text == ".extern" || text == ".weak" || text == ".common";
}

std::string unquoted(std::string_view literal) {
  std::string text;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] == '\\' && (literal[at + 1] == '\\' || literal[at + 1] == '"')) ++at;
    text += literal[at];
  }
  return text;
}

/// The operands without which the analyses could not read an instruction.
int least_operands(op code) {
  using enum op;
  if (code == bfi) return 5;
  if (is_any_of(code, {mad, fma, selp, bfe, shfl})) return 4;
  if (is_any_of(code, {add, sub, mul, div, rem, min, max, bit_and, bit_or, bit_xor, shl, shr, setp, atom, copy_async}))
    return 3;
  if (is_any_of(code, {bra, call, barrier})) return 1;
  return is_any_of(code, {unknown, other, ret, exit, trap}) ? 0 : 2;
}

class parser {
public:
  explicit parser(lexer& tokens) : tokens_(tokens), operands_(tokens, names_) { names_.begin(current_, module_); }

  /// Reads up to the end, or to the `.version` of the next module.
  module read() && {
    const char* start = tokens_.peek().start();
    while (!tokens_.at(end) && !at_next_module()) statement();
    if (in_body_ && !module_.is_fragment()) {
      tokens_.fail(tokens_.peek().line,
                   fmt::format("the text ends inside the function that begins on line {}; it seems to be cut short",
                               current_.line));
    }
    if (in_body_) end_function();
    if (!module_.is_fragment() && module_.compiled_for == target{}) {
      tokens_.fail(tokens_.peek().line, "this module has no .target; it seems to be cut short");
    }
    module_.text = {start, std::max(start, tokens_.taken_end())};
    return std::move(module_);
  }

private:
  [[nodiscard]] bool at_next_module() const {
    const std::string_view next = tokens_.peek().text;
    return !in_body_ && !module_.is_fragment() && (next == ".version" || next == "Fatbin");
  }

  void statement() {
    if (tokens_.at(directive)) return directive_statement();
    if (tokens_.at(word)) {
      need_body();
      const bool is_inline = tokens_.in_inline_asm();
      const token first = tokens_.take();
      if (tokens_.take_if(':')) return label(first);
      return read_instruction(first.start(), first, {.text = {}, .is_inline = is_inline});
    }
    if (tokens_.at('@')) return guarded_instruction();
    if (tokens_.at('{')) {
      need_body();
      if (names_.depth() == deepest_scope)
        tokens_.fail(tokens_.peek().line, "these braces are nested more than 64 deep; see whether a '}' is missing");
      names_.open();
    } else if (tokens_.at('}') && (in_body_ || module_.is_fragment())) {
      if (in_body_) close_brace();
    } else if (tokens_.at('#') && tokens_.rest_of_line().starts_with("#line")) {
      return tokens_.skip_line();
    } else if (module_.is_fragment() && (tokens_.rest_of_line().starts_with("...") || tokens_.at('`'))) {
      return tokens_.skip_line();  // what is left out of a quotation, or the fence around one
    } else if (!tokens_.at(';')) {
      tokens_.unexpected(in_body_ ? "an instruction, a label or a directive" : "a directive such as .version");
    }
    tokens_.take();
  }

  void close_brace() {
    if (names_.depth() > 0) return names_.close();
    if (!current_.is_fragment) end_function();  // a fragment may have begun inside the braces of a call
  }

  void directive_statement() {
    const token first = tokens_.peek();
    const std::string_view name = first.text;
    const bool is_inline = tokens_.in_inline_asm();
    if (const std::optional<space> where = find_space(name.substr(1))) {
      if (*where == space::reg || *where == space::param) need_body();
      return declaration();
    }
    tokens_.take();
    if (name == ".loc") return read_location(is_inline);
    if (name == ".entry" || name == ".func") return function_header(first);
    if (name == ".version") return read_version();
    if (name == ".target") return read_target();
    if (name == ".file") return read_file_name();
    if (name == ".section") return read_section();
    if (name == ".address_size") return skip_count("the size of an address");
    if (name == ".pragma") no_unroll_ = no_unroll_ || tokens_.peek().text == "\"nounroll\"";
    if (name == ".pragma" || name == ".alias") return skip_past(';');
    if (!is_linkage(name)) tokens_.fail(first.line, fmt::format("'{}' is no directive of PTX", name.substr(0, 40)));
    if (!tokens_.at(directive)) tokens_.unexpected(".entry, .func or a variable");
  }

  void skip_count(std::string_view what) { std::ignore = operands_.count(what); }

  void skip_past(char close) {
    while (!tokens_.take_if(close)) {
      if (tokens_.at(end)) tokens_.expect(close);
      tokens_.take();
    }
  }

  void read_version() {
    const char *first = tokens_.peek().start(), *last = first + tokens_.peek().text.size();
    version& read = module_.ptx_version;
    const char* dot = std::from_chars(first, last, read.major).ptr;
    if (read.major <= 0 || last - dot < 2 || *dot != '.' || std::from_chars(dot + 1, last, read.minor).ptr != last) {
      tokens_.unexpected("a version such as 8.5");
    }
    tokens_.take();
  }

  void read_target() {
    do {
      if (const std::optional<target> named = parse_target(tokens_.peek().text)) module_.compiled_for = *named;
      if (tokens_.peek().text == "debug") module_.debug = true;
      if (module_.compiled_for == target{}) tokens_.unexpected("a target such as sm_90");
      tokens_.expect(word, "a target such as sm_90");
    } while (tokens_.take_if(','));
  }

  void read_file_name() {
    std::string& path = module_.files[operands_.count("the number of a file")];
    path = unquoted(tokens_.expect(string, "the name of a file").text);
    if (tokens_.at(string)) {  // the first was its folder
      const std::string name = unquoted(tokens_.take().text);
      path = name.starts_with('/') ? name : path + "/" + name;
    }
    while (tokens_.take_if(',')) tokens_.expect(number, "the time or size of a file");
  }

  std::tuple<int, int, int> read_position() {
    const int file = operands_.count("the number of a file"), line = operands_.count("a line number");
    return {file, line, operands_.count("a column number")};
  }

  /// Inside an `asm` statement LLVM counts on through the lines of its string, as if they were lines of the source.
  void read_location(bool is_inline) {
    const auto position = read_position();
    location read;
    std::tie(read.file, read.line, read.column) = position;
    while (tokens_.take_if(',')) {
      if (tokens_.expect(word, "function_name or inlined_at").text == "function_name") {
        read.routine = tokens_.at(directive) ? tokens_.take().text : tokens_.expect(word, "a label").text;
        if (tokens_.take_if('+')) tokens_.expect(number, "an offset");
        continue;
      }
      // This names one level. The latest location at that position has the next.
      const auto call = read_position();
      const auto [found, is_new] = latest_at_.try_emplace(call, static_cast<int>(module_.locations.size()));
      if (is_new) module_.locations.push_back({std::get<0>(call), std::get<1>(call), std::get<2>(call), none, {}});
      read.inlined_at = found->second;
    }
    if (is_inline && source_ != none) return;
    const auto [latest, is_first] = latest_at_.try_emplace(position);
    // Within inlined code, nvcc at times repeats a position without its caller.
    if (!is_first && read.inlined_at == none) read = module_.locations[latest->second];
    source_ = latest->second = static_cast<int>(module_.locations.size());
    module_.locations.push_back(read);
    if (in_body_ && current_.source == none && current_.instructions.empty()) current_.source = source_;
  }

  /// Of the debugging information, only the names of inlined functions are kept.
  void read_section() {
    const bool has_names = tokens_.peek().text == ".debug_str";
    skip_past('{');
    std::string* name = nullptr;
    while (has_names && !tokens_.at('}') && !tokens_.at(end)) {
      if (tokens_.at(word)) name = &module_.debug_strings[tokens_.peek().text];
      if (!tokens_.at(number) || name == nullptr) {
        tokens_.take();
      } else if (const int byte = operands_.count("a byte")) {
        *name += static_cast<char>(byte);
      } else {
        name = nullptr;
      }
    }
    skip_past('}');
  }

  /// The words before a name: `.param .align 4 .b8`.
  symbol read_attributes() {
    symbol declared{.name = {}, .bytes = 1, .is = symbol::kind::variable};
    const std::optional<space> where = tokens_.at(directive) ? find_space(tokens_.peek().text.substr(1)) : std::nullopt;
    if (!where) tokens_.unexpected(".param or .reg");
    declared.in = *where;
    if (declared.in == space::reg) declared.is = symbol::kind::reg;
    tokens_.take();
    while (tokens_.at(directive)) {
      const std::string_view name = tokens_.take().text.substr(1);
      if (const data_type* type = find_type(name)) declared.type = type;
      if (name == "align") skip_count("an alignment");
      if (name == "attribute") skip_attribute();
      if (name == "ptr") declared.is_pointer = true;
      if (name == "v2" || name == "v4" || name == "v8") declared.bytes = name[1] - '0';
    }
    if (declared.type == nullptr) tokens_.unexpected("a type such as .b32");
    declared.bytes *= declared.type->bytes();
    return declared;
  }

  void skip_attribute() {
    tokens_.expect('(');
    for (int depth = 1; depth > 0; tokens_.take()) {
      if (tokens_.at(end)) tokens_.expect(')');
      if (tokens_.at('(')) ++depth;
      if (tokens_.at(')')) --depth;
    }
  }

  symbol read_name(symbol declared) {
    declared.name = tokens_.expect(word, "a name").text;
    while (tokens_.take_if('[')) {
      const int line = tokens_.peek().line;
      const std::int64_t length = tokens_.at(']') ? 0 : operands_.integer("the length of an array");
      if (length < 0 || __builtin_mul_overflow(declared.bytes, length, &declared.bytes) || declared.bytes >> 48 != 0) {
        tokens_.fail(line, fmt::format("no array can have {} elements", length));
      }
      declared.is_array = true;
      tokens_.expect(']');
    }
    return declared;
  }

  void declaration() {
    const symbol attributes = read_attributes();
    do {
      const symbol declared = read_name(attributes);
      if (tokens_.take_if('<')) {
        current_.registers.push_back({declared.name, declared.type, operands_.count("a number of registers")});
        names_.declare_family(declared.name, declared.type);
        tokens_.expect('>');
        continue;
      }
      const std::string_view initialiser = tokens_.take_if('=') ? read_initialiser() : "";
      if (!in_body_) {
        module_.variables[declared.name] = {declared, initialiser};
      } else if (names_.declare(declared) != none && declared.in == space::reg && names_.depth() == 0) {
        current_.registers.push_back({declared.name, declared.type, 1});
      }
    } while (tokens_.take_if(','));
    tokens_.expect(';');
  }

  std::string_view read_initialiser() {
    const char* start = tokens_.peek().start();
    for (int depth = 0; !tokens_.at(';') && !tokens_.at(end) && (depth > 0 || !tokens_.at(',')); tokens_.take()) {
      if (tokens_.at('{') || tokens_.at('(')) ++depth;
      if (tokens_.at('}') || tokens_.at(')')) --depth;
    }
    return {start, std::max(start, tokens_.taken_end())};
  }

  void read_parameters(std::vector<int>& list, symbol::kind is) {
    if (!tokens_.take_if('(') || tokens_.take_if(')')) return;
    do {
      const int line = tokens_.peek().line;
      symbol declared = read_name(read_attributes());
      declared.is = is;
      declared.position = static_cast<int>(list.size());
      list.push_back(names_.declare(declared));
      if (list.back() == none) tokens_.fail(line, "two parameters have this name");
    } while (tokens_.take_if(','));
    tokens_.expect(')');
  }

  /// Compiler Explorer shows names demangled: `.entry square(float*, int)(`, and `square(float*, int)_param_0`.
  void allow_demangled_name() {
    const std::string_view line = tokens_.rest_of_line();
    const std::size_t last = line.find_last_not_of(" \t");
    if (last != std::string_view::npos && line.substr(0, last + 1).ends_with(")(")) {
      tokens_.allow_in_words(line.substr(0, last));
    }
  }

  void function_header(const token& first) {
    if (in_body_ && !module_.is_fragment()) {
      tokens_.fail(first.line, fmt::format("the function that begins on line {} lacks its '}}'", current_.line));
    }
    if (in_body_) end_function();
    begin_function(first.line);
    current_.is_kernel = first.text == ".entry";
    if (tokens_.peek().text == ".attribute") {
      tokens_.take();
      skip_attribute();
    }
    if (!current_.is_kernel) read_parameters(current_.results, symbol::kind::result);
    allow_demangled_name();
    current_.name = tokens_.expect(word, "the name of a function").text;
    read_parameters(current_.parameters, symbol::kind::parameter);

    while (tokens_.at(directive)) {
      tuning read{tokens_.take().text, {}};
      if (read.name == ".pragma") {
        skip_past(';');
        continue;
      }
      while (tokens_.at(number) || tokens_.take_if(',')) read.numbers.push_back(operands_.count("a number"));
      current_.tunings.push_back(std::move(read));
    }
    if (tokens_.take_if(';')) return;  // only a declaration
    tokens_.expect('{');
    in_body_ = true;
  }

  void begin_function(int line) {
    current_ = {};
    current_.line = line;
    names_.begin(current_, module_);
    latest_at_.clear();
  }

  /// Instructions outside any function are the body of a fragment.
  void need_body() {
    if (in_body_) return;
    if (!module_.is_fragment() && !module_.functions.empty()) tokens_.unexpected("a directive such as .entry");
    begin_function(tokens_.peek().line);
    current_.is_fragment = in_body_ = true;
    if (!module_.is_fragment()) tokens_.unexpected("a directive such as .entry (leave out .version for a fragment)");
  }

  void end_function() {
    names_.finish();
    for (const instruction& one : current_.instructions) {
      if (one.form->code != op::bra || module_.is_fragment()) continue;
      const symbol* goal = current_.symbol_of(current_.operands[one.first]);
      if (goal == nullptr || goal->is != symbol::kind::label) tokens_.fail(one.line, "this branch leads to no label");
    }
    if (!current_.is_fragment || !current_.instructions.empty()) {
      module_.function_indices.emplace(current_.name, module_.functions.size());
      module_.functions.push_back(std::move(current_));
    }
    begin_function(0);
    in_body_ = no_unroll_ = false;
    source_ = none;
  }

  void label(const token& name) {
    const std::string_view next = tokens_.peek().text;
    const bool is_table = next == ".branchtargets", is_signature = next == ".callprototype" || next == ".calltargets";
    const int position = is_table || is_signature ? none : static_cast<int>(current_.instructions.size());
    const int declared = names_.declare({.name = name.text, .position = position, .is = symbol::kind::label});
    if (declared == none) tokens_.fail(name.line, fmt::format("'{}' is defined twice", name.text.substr(0, 80)));
    if (is_signature) skip_past(';');
    if (!is_table) return;
    tokens_.take();
    do current_.jump_tables[declared].push_back(names_.resolve(tokens_.expect(word, "a label").text));
    while (tokens_.take_if(','));
    tokens_.expect(';');
  }

  void guarded_instruction() {
    need_body();
    instruction read{.text = {}, .is_inline = tokens_.in_inline_asm()};
    const char* start = tokens_.take().start();
    read.guard_negated = tokens_.take_if('!');
    read.guard = names_.resolve(tokens_.expect(word, "a predicate").text);
    read_instruction(start, tokens_.expect(word, "an instruction"), read);
  }

  const mnemonic* read_mnemonic(std::string_view text) {
    if (tokens_.at(directive)) {
      std::string& joined = module_.spellings.emplace_back(text);
      while (tokens_.at(directive)) joined += tokens_.take().text;
      text = joined;
    }
    const mnemonic*& known = mnemonics_[text];
    if (known == nullptr) known = &module_.mnemonics.emplace_back(decode(text));
    return known;
  }

  void read_instruction(const char* start, const token& name, instruction read) {
    read.form = read_mnemonic(name.text);
    read.line = name.line;
    if (read.form->code == op::unknown && module_.is_fragment() && module_.mnemonics.size() == 1 &&
        read.form->suffixes.empty()) {
      tokens_.fail(name.line, "this is no PTX; if it is CUDA source, give it the ending .cu");
    }
    read.source = source_;
    read.no_unroll = std::exchange(no_unroll_, false);
    operands_.read(current_, read);
    read.text = {start, tokens_.taken_end()};
    if (!tokens_.at(';')) tokens_.unexpected(fmt::format("a ',' or the ';' of the instruction on line {}", read.line));
    if (const int least = least_operands(read.form->code); read.count < least) {
      tokens_.fail(read.line, fmt::format("{} takes at least {} operand{}, but has {}", read.form->row->name, least,
                                          least == 1 ? "" : "s", read.count));
    }
    tokens_.take();
    current_.instructions.push_back(read);
  }

  lexer& tokens_;
  module module_;
  function current_;
  scopes names_;
  operand_parser operands_;
  std::unordered_map<std::string_view, const mnemonic*, name_hash> mnemonics_;
  std::map<std::tuple<int, int, int>, int> latest_at_;
  int source_ = none;
  bool in_body_ = false, no_unroll_ = false;
};

bool has_known_instruction(const module& read) {
  return std::ranges::any_of(read.mnemonics, [](const mnemonic& form) { return form.code != op::unknown; });
}

}  // namespace

std::vector<module> parse(std::string_view text, std::string_view name) {
  if (text.size() >= longest_text) {
    throw value_error(fmt::format("{}: {} bytes of PTX are too many; the limit is 2 GiB, so give one module at a time",
                                  name, text.size()));
  }
  lexer tokens{text, name};
  std::vector<module> modules;
  while (true) {
    const char* start = tokens.taken_end();
    if (tokens.peek().text == "Fatbin" || tokens.peek().text == "member") tokens.skip_to(".version");  // cuobjdump's
    if (tokens.at(end)) break;
    const std::string_view preamble{start, tokens.peek().start()};
    modules.push_back(parser{tokens}.read());
    modules.back().preamble = preamble;
  }
  if (modules.empty() || (modules[0].is_fragment() && !has_known_instruction(modules[0]))) {
    tokens.fail(1, "this is no PTX: it has neither a .version nor a known instruction");
  }
  return modules;
}

}  // namespace lockstep::inspect::ptx
