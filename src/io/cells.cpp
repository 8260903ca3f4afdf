#include "io/cells.hpp"

#include <lockstep/io/table.hpp>

#include "os/files.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace lockstep::io {
namespace {

constexpr std::string_view no_break_space = "\u00a0", narrow_space = "\u202f", minus_sign = "\u2212";
constexpr std::string_view byte_order_mark = "\ufeff";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; text.size() != before && !text.empty();) {
    before = text.size();
    if (is_digit(text.front()) && is_digit(text.back())) break;
    for (const std::string_view blank : {std::string_view{" "}, std::string_view{"\t"}, no_break_space}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string from_utf16(const subject& about, std::string_view text) {
  std::string_view rest = text;
  std::string decoded = os::decode_utf16(rest);
  if (!rest.empty())
    about.refuse("its UTF-16 text cannot be decoded at byte {}; save it as UTF-8", text.size() - rest.size());
  return decoded;
}

/// Whether it is like "12,345,678".
bool is_grouped(std::string_view digits) {
  if (digits.size() % 4 == 0 || digits.front() == '0') return false;
  for (std::size_t k = 0; k < digits.size(); ++k)
    if ((digits.size() - k) % 4 == 0 ? digits[k] != ',' : !is_digit(digits[k])) return false;
  return true;
}

}  // namespace

std::string read_text(const subject& about) {
  const input_file in{about};
  std::string text;
  const auto is_utf16 = [&] { return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"); };
  for (std::string piece(1 << 16, '\0'); const std::size_t got = in.read(piece.data(), piece.size());) {
    text.append(piece, 0, got);
    if (!is_utf16() && text.find('\0', text.size() - got) != std::string::npos) break;
  }
  if (is_utf16()) text = from_utf16(about, text);
  if (const std::string_view kind = kind_of(text); !kind.empty()) about.refuse("is {}, not a table of text", kind);
  if (text.find('\0') != std::string::npos)
    about.refuse("is not text, or is UTF-16 without a byte-order mark; save it as CSV in UTF-8");
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (text.ends_with('\x1a')) text.pop_back();  // how DOS ended a file
  return text;
}

bool row_reader::ends_cell(char c) const { return c == delimiter_ || ends_line(c) || (delimiter_ == ' ' && c == '\t'); }

void row_reader::skip_blanks() {
  while (!rest_.empty() && is_blank(rest_.front()) && (delimiter_ != '\t' || rest_.front() == ' '))
    rest_.remove_prefix(1);
}

std::string_view row_reader::take_line() {
  const std::string_view line{rest_.begin(), std::ranges::find_if(rest_, ends_line)};
  rest_.remove_prefix(line.size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
  ++lines_passed_;
  return line;
}

void row_reader::skip_lines(std::int64_t count) {
  while (count-- > 0 && !rest_.empty()) take_line();
}

/// A quote that is not closed where a cell ends is a plain character.
std::optional<std::string_view> row_reader::take_quoted() {
  if (!rest_.starts_with('"')) return {};
  std::size_t close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("\"\"")) close = rest_.find('"', close + 2);
  if (close == std::string_view::npos) return {};
  std::size_t past = close + 1;
  while (past < rest_.size() && !ends_cell(rest_[past]) && is_blank(rest_[past])) ++past;
  if (past < rest_.size() && !ends_cell(rest_[past])) return {};
  const std::string_view cell = rest_.substr(1, close - 1);
  lines_passed_ += std::ranges::count(cell, '\n');
  rest_.remove_prefix(past);
  return cell;
}

/// Stops at a comment, too. In "Sample #" or "#N/A" there is none.
std::string_view row_reader::take_plain() {
  std::size_t size = 0;
  for (; size < rest_.size(); ++size) {
    if (rest_[size] > '#' && rest_[size] != delimiter_) continue;
    if (ends_cell(rest_[size])) break;
    if (rest_[size] != '#') continue;
    if (size == 0 && !detail::begins_spreadsheet_error(rest_)) break;
    // "1.#INF" is an old spelling of infinity, and must not read as 1.
    const std::string_view after = rest_.substr(size + 1);
    if (is_number(trimmed(rest_.substr(0, size))) && !after.starts_with("IN") && !after.starts_with("QNAN")) break;
  }
  const std::string_view cell = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return cell;
}

bool row_reader::next() {
  while (!rest_.empty()) {
    cells_.clear();
    line_ = lines_passed_ + 1;
    if (is_above_numbers_ && rest_.starts_with('%')) {  // a comment of MATLAB or COMSOL
      comment_ = take_line().substr(1);
      continue;
    }
    bool has_value = false, has_quotes = false;
    for (;; rest_.remove_prefix(1)) {
      skip_blanks();
      const std::optional<std::string_view> quoted = take_quoted();
      const std::string_view cell = trimmed(quoted ? *quoted : take_plain());
      if (quoted || !cell.empty() || delimiter_ != ' ') cells_.push_back(cell);
      has_value = has_value || !cell.empty();
      has_quotes = has_quotes || quoted;
      if (rest_.empty() || !ends_cell(rest_.front()) || ends_line(rest_.front())) break;
    }
    const std::string_view remark = take_line();
    is_above_numbers_ = is_above_numbers_ && std::ranges::none_of(cells_, is_number);
    // A lone "" is how pandas writes NaN in a table of one column.
    const bool keeps_if_empty =
        cells_.size() == 1 ? has_quotes : keeps_empty_rows_ && !cells_.empty() && remark.empty();
    if (has_value || keeps_if_empty) return true;
    if (!remark.empty()) comment_ = remark.substr(1);
  }
  return false;
}

bool is_gap(std::string_view cell) {
  constexpr std::string_view marks[] = {"NA",  "N/A",   "n/a",   "NULL", "null", "None",
                                        "ERR", "ERROR", "Error", "-",    "--",   "?"};
  return cell.empty() || std::ranges::count(marks, cell) > 0 || detail::begins_spreadsheet_error(cell);
}

bool is_unit(std::string_view cell) {
  constexpr std::string_view units =
      " s ms us ns sec min h m km cm mm um nm g kg mg mol K C °C degC A mA V mV kV W kW J eV N "
      "Pa hPa kPa MPa bar Hz kHz MHz deg rad % ";
  const std::string symbol{cell.substr(0, cell.find_first_of("/^"))};
  return is_word(cell) && (cell[0] == '[' || cell[0] == '(' || units.find(' ' + symbol + ' ') != units.npos);
}

bool is_word(std::string_view cell) {
  if (is_gap(cell) || is_number(cell)) return false;
  if (cell[0] == '[' || cell[0] == '<' || cell[0] == '>') return cell.ends_with(']') || cell.ends_with('>');
  // UTF-8's signs, such as the euro's, begin with C2 or E2, and its wide digits with EF.
  const auto is_letter = [](std::uint8_t c) { return c > 0xc2 ? c != 0xe2 && c != 0xef : isalpha(c) || c == '%'; };
  return std::ranges::find_if(cell, is_letter) < std::ranges::find_if(cell, is_digit);
}

std::string_view plain_number(std::string_view cell, char decimal, std::string& storage) {
  const auto is_plain = [&](char c) {
    return is_digit(c) || c == '-' || c == '+' || c == 'e' || (c == '.' && decimal == '.');
  };
  if (std::ranges::all_of(cell, is_plain) && !cell.starts_with('+')) return cell;

  storage.clear();
  if (cell.starts_with('-') || cell.starts_with(minus_sign)) storage += '-';
  if (cell.starts_with('-') || cell.starts_with('+')) {
    cell.remove_prefix(1);
  } else if (cell.starts_with(minus_sign)) {
    cell.remove_prefix(minus_sign.size());
  }
  if (cell.starts_with('-') || cell.ends_with(',')) return {};
  const std::size_t first_digit = storage.size();
  const char grouping = decimal == '.' ? ',' : '.';
  while (!cell.empty()) {
    std::size_t space = cell.starts_with(no_break_space) ? no_break_space.size() : 0;
    if (cell.starts_with(narrow_space)) space = narrow_space.size();
    const char c = space > 0 ? grouping : cell[0];
    cell.remove_prefix(std::max<std::size_t>(space, 1));
    if (c == decimal || c == grouping) {
      storage += c == decimal ? '.' : ',';
    } else {
      storage += c == 'D' || c == 'd' ? 'e' : c;  // Fortran writes 1.0D+03
    }
  }
  if (const std::size_t last = storage.rfind(','); last != std::string::npos) {
    const std::size_t point = storage.find('.');
    if (last > point || !is_grouped(std::string_view{storage}.substr(first_digit, point - first_digit))) return {};
    std::erase(storage, ',');
  }
  return storage;
}

bool is_number_with(std::string_view cell, char decimal) {
  std::string storage;
  const std::string_view text = plain_number(cell, decimal, storage);
  double value = 0;
  return !text.empty() && std::from_chars(text.begin(), text.end(), value).ptr == text.end();
}

bool is_number(std::string_view cell) { return is_number_with(cell, '.') || is_number_with(cell, ','); }

}  // namespace lockstep::io

bool lockstep::detail::begins_spreadsheet_error(std::string_view text) {
  const std::string_view cell = text.substr(0, text.find_first_of(",;|\t \r\n"));
  const bool is_code = cell.size() > 2 && cell[0] == '#' && std::ranges::none_of(cell, ::islower);
  const bool is_overflow = cell.ends_with("##") && text.substr(cell.size()).find_first_of(",;\t") == 0;
  return is_code &&
         (cell.ends_with('!') || cell.ends_with('?') || cell.starts_with("#N/") || cell == "#NV" || is_overflow);
}
