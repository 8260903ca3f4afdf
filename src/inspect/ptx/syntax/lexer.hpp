// The tokens of PTX.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lockstep::inspect::ptx {

struct token {
  enum class kind : std::uint8_t {
    end,
    word,       ///< a name or a mnemonic, with its dots
    directive,  ///< with its leading dot
    number,
    string,  ///< with its quotes
    mark,    ///< one character
  };

  kind is = kind::end;
  std::string_view text;
  int line = 1;

  [[nodiscard]] const char* start() const { return text.data(); }
};

class lexer {
public:
  /// `name` leads each message.
  lexer(std::string_view text, std::string_view name);

  [[nodiscard]] const token& peek() const { return next_; }
  [[nodiscard]] bool at(token::kind kind) const { return next_.is == kind; }
  [[nodiscard]] bool at(char mark) const { return next_.is == token::kind::mark && next_.text[0] == mark; }
  /// Where the token that was taken last ends.
  [[nodiscard]] const char* taken_end() const { return taken_end_; }
  /// Whether the next token lies between the comments that mark an `asm` statement.
  [[nodiscard]] bool in_inline_asm() const { return in_inline_asm_; }

  token take();
  bool take_if(char mark) {
    if (!at(mark)) return false;
    take();
    return true;
  }
  /// `what` names the token for the message, as in "a line number".
  token expect(token::kind kind, std::string_view what);
  void expect(char mark);

  /// The text from the next token to the end of its line.
  [[nodiscard]] std::string_view rest_of_line() const;
  void skip_line();
  /// Goes on at the next place that has this text, or at the end.
  void skip_to(std::string_view text);
  /// From the next token on, a word that starts with this goes on after it, whatever characters it has.
  void allow_in_words(std::string_view prefix);

  [[noreturn]] void fail(int line, std::string_view message) const;
  /// Says that the next token is not `wanted`.
  [[noreturn]] void unexpected(std::string_view wanted) const;

private:
  void advance();
  void skip_blanks();
  void skip_comment();
  void move_to(const char* place);
  [[nodiscard]] char ahead(int distance) const { return end_ - here_ > distance ? here_[distance] : '\0'; }

  std::string_view name_, long_word_;
  const char *here_, *end_, *taken_end_;
  int line_ = 1;
  bool in_inline_asm_ = false;
  token next_;
};

/// A statement or an initialiser on one line: without comments, and spaced alike however it was written.
[[nodiscard]] std::string tidy(std::string_view text);

}  // namespace lockstep::inspect::ptx
