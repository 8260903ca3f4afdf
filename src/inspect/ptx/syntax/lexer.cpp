#include "inspect/ptx/syntax/lexer.hpp"

#include <lockstep/error.hpp>
#include <lockstep/inspect/terminal.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace lockstep::inspect::ptx {
namespace {

constexpr auto name_characters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c) {
    table[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
  }
  return table;
}();

bool in_name(char c) { return name_characters[static_cast<unsigned char>(c)]; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }

/// `::` belongs to names such as `shared::cta`.
const char* end_of_name(const char* at, const char* end, bool with_dots) {
  while (at != end) {
    if (in_name(*at) || (with_dots && *at == '.')) {
      ++at;
    } else if (*at == ':' && end - at > 2 && at[1] == ':') {
      at += 2;
    } else {
      break;
    }
  }
  return at;
}

const char* end_of_number(const char* start, const char* end) {
  const char* at = end_of_name(start, end, true);
  const bool is_decimal = std::all_of(start, at - 1, [](char c) { return is_digit(c) || c == '.'; });
  const bool has_exponent = is_decimal && (at[-1] == 'e' || at[-1] == 'E') && at != end && (*at == '-' || *at == '+');
  return has_exponent ? end_of_name(at + 1, end, false) : at;
}

}  // namespace

lexer::lexer(std::string_view text, std::string_view name)
    : name_(name), here_(text.data()), end_(text.data() + text.size()), taken_end_(here_) {
  advance();
}

token lexer::take() {
  const token taken = next_;
  taken_end_ = here_;
  advance();
  return taken;
}

token lexer::expect(token::kind kind, std::string_view what) {
  if (!at(kind)) unexpected(what);
  return take();
}

void lexer::expect(char mark) {
  if (!take_if(mark)) unexpected(fmt::format("'{}'", mark));
}

std::string_view lexer::rest_of_line() const { return {next_.start(), std::find_if(next_.start(), end_, ends_line)}; }

void lexer::skip_line() {
  move_to(std::find_if(here_, end_, ends_line));
  advance();
}

void lexer::skip_to(std::string_view text) {
  const std::string_view rest{here_, end_};
  move_to(here_ + std::min(rest.find(text), rest.size()));
  advance();
}

void lexer::allow_in_words(std::string_view prefix) {
  long_word_ = prefix;
  here_ = next_.start();
  advance();
}

void lexer::fail(int line, std::string_view message) const {
  throw value_error(fmt::format("{}:{}: {}", name_, line, message));
}

void lexer::unexpected(std::string_view wanted) const {
  if (at(token::kind::end)) {
    fail(next_.line, fmt::format("the text ends where PTX has {}; it seems to be cut short", wanted));
  }
  const auto first = static_cast<unsigned char>(next_.text[0]);
  const std::string found = first < ' ' || first > '~' ? fmt::format("the byte {:#04x}", first)
                                                       : fmt::format("'{}'", printable(next_.text.substr(0, 40)));
  fail(next_.line, fmt::format("found {} where PTX has {}", found, wanted));
}

void lexer::move_to(const char* place) {
  for (; here_ != place; ++here_) {
    if (*here_ == '\n' || (*here_ == '\r' && ahead(1) != '\n')) ++line_;
  }
}

void lexer::skip_comment() {
  if (here_[1] == '*') {
    const std::size_t close = std::string_view{here_, end_}.find("*/", 2);
    if (close == std::string_view::npos) fail(line_, "this comment is never closed; the text seems to be cut short");
    return move_to(here_ + close + 2);
  }
  const std::string_view comment{here_, std::find_if(here_, end_, ends_line)};
  if (comment.starts_with("// begin inline asm")) in_inline_asm_ = true;
  if (comment.starts_with("// end inline asm")) in_inline_asm_ = false;
  here_ += comment.size();
}

void lexer::skip_blanks() {
  while (here_ != end_) {
    const char c = *here_;
    if (c > ' ' && c != '/') return;
    if (c == ' ' || c == '\t' || c == '\f' || c == '\v') {
      ++here_;
    } else if (ends_line(c)) {
      move_to(here_ + 1);
    } else if (c == '/' && (ahead(1) == '/' || ahead(1) == '*')) {
      skip_comment();
    } else if (c == '\xC2' && ahead(1) == '\xA0') {  // the no-break space of text from a web page
      here_ += 2;
    } else if (c == '\xEF' && ahead(1) == '\xBB' && ahead(2) == '\xBF') {  // a byte-order mark
      here_ += 3;
    } else if (c == '\0' && std::all_of(here_, end_, [](char rest) { return rest == '\0' || ends_line(rest); })) {
      here_ = end_;  // NVRTC counts the terminator as part of its PTX
    } else {
      return;
    }
  }
}

void lexer::advance() {
  skip_blanks();
  const char* start = here_;
  token::kind is = token::kind::mark;
  if (here_ == end_) {
    is = token::kind::end;
  } else if (!long_word_.empty() && std::string_view{here_, end_}.starts_with(long_word_)) {
    is = token::kind::word;
    here_ = end_of_name(here_ + long_word_.size(), end_, false);
  } else if (is_digit(*here_) || (*here_ == '.' && is_digit(ahead(1)))) {
    is = token::kind::number;
    here_ = end_of_number(here_, end_);
  } else if (in_name(*here_) || (*here_ == '%' && in_name(ahead(1)))) {
    is = token::kind::word;
    here_ = end_of_name(here_ + 1, end_, true);
  } else if (*here_ == '.' && in_name(ahead(1))) {
    is = token::kind::directive;
    here_ = end_of_name(here_ + 1, end_, false);
  } else if (*here_ == '"') {
    is = token::kind::string;
    ++here_;
    while (ahead(0) != '"') {
      if (here_ == end_ || ends_line(*here_)) fail(line_, "this string is never closed");
      const bool is_escape = *here_ == '\\' && (ahead(1) == '"' || ahead(1) == '\\');
      here_ += is_escape ? 2 : 1;
    }
    ++here_;
  } else {
    ++here_;
  }
  next_ = {is, {start, here_}, line_};
}

std::string tidy(std::string_view text) {
  std::string result;
  lexer tokens{text, ""};
  bool wants_space = false;
  while (!tokens.at(token::kind::end)) {
    const token one = tokens.take();
    const bool is_mark = one.is == token::kind::mark;
    const bool joins = one.is == token::kind::directive ||
                       (is_mark && std::string_view{",)]}+*|<>/&"}.find(one.text[0]) != std::string_view::npos);
    if (wants_space && !joins) result += ' ';
    result += one.text;
    wants_space = !is_mark || one.text == ",";
  }
  return result;
}

}  // namespace lockstep::inspect::ptx
