// Finds the delimiter, then the first row of data, then the columns and the decimal mark, and only then converts.
#include <lockstep/array/creation.hpp>
#include <lockstep/io/table.hpp>

#include "io/cells.hpp"
#include "ir/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace lockstep {
namespace {

using namespace io;
using cell_list = std::vector<std::string_view>;

constexpr int sample_rows = 1000;

bool has(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

std::size_t count_numbers(const cell_list& cells) { return std::ranges::count_if(cells, is_number); }

/// Without the empty cells at the end.
std::size_t width_of(const cell_list& cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](std::string_view cell) { return !cell.empty(); });
}

/// For a message: not long, and with no characters that a terminal would obey.
std::string shown(std::string_view cell) {
  constexpr std::size_t longest = 40;
  std::string text{cell.substr(0, longest)};
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return cell.size() > longest ? text + "..." : text;
}

/// The one under which most of the first rows' text is numbers. A tab wins a tie, since the others take it for a blank.
char find_delimiter(const row_reader& start, std::optional<char> decimal) {
  const auto score = [&](char delimiter) {
    std::size_t size = 0;
    row_reader row = start;
    row.set_delimiter(delimiter);
    for (int counted = 0; counted < sample_rows && delimiter != decimal && row.next(); ++counted) {
      // A lone "1,2" is two numbers, unless the caller says otherwise.
      const bool may_have_comma = delimiter == ',' || decimal == ',' || row.cells().size() > 1;
      for (const std::string_view cell : row.cells())
        if ((may_have_comma || !has(cell, ',')) && is_number(cell)) size += cell.size();
    }
    return size;
  };
  const char best = std::ranges::max({'\t', ',', ';', ' ', '|'}, {}, score);
  return score(best) > 0 ? best : ',';
}

/// Of the first rows, the one with most numbers. It shows the table's width, and which columns hold text.
cell_list find_model(row_reader rows) {
  cell_list model{""};
  std::size_t most = 0;
  for (int counted = 0; counted < sample_rows && rows.next(); counted += most > 0 ? 1 : 0)
    if (const std::size_t count = count_numbers(rows.cells()); count > 0 && count >= most) {
      model = rows.cells();
      most = count;
    }
  return model;
}

/// Whether the row has no number, and has words where the table has numbers. A date is not a word.
bool is_words(const cell_list& cells, const cell_list& model) {
  bool has_word = false;
  for (std::size_t k = 0; k < cells.size(); ++k) {
    const bool is_text_column = k < model.size() && !is_number(model[k]) && !is_gap(model[k]);
    if (is_number(cells[k]) || (is_text_column && !is_word(cells[k]) && !is_gap(cells[k]))) return false;
    has_word = has_word || (!is_text_column && is_word(cells[k]));
  }
  return has_word;
}

/// Such as "fail,fail", which names no columns.
bool is_repeated(const cell_list& cells) {
  return cells.size() > 1 && std::ranges::count(cells, cells[0]) == std::ssize(cells);
}

/// Whether the row is as wide as the table or is mostly numbers, so that it cannot be a title.
bool resembles(const cell_list& cells, const cell_list& model) {
  const std::size_t numbers = count_numbers(cells);
  return width_of(cells) == width_of(model) || (numbers >= 2 && 2 * numbers > width_of(cells));
}

class table_reader {
public:
  table_reader(const std::string& file, const read_table_options& options)
      : about_{"read_table", file},
        options_(options),
        keeps_empty_(options.missing || (options.strict && options.delimiter)),
        text_(read_text(about_)),
        first_(text_, ' ', keeps_empty_) {
    first_.skip_lines(options.skip_lines);
    first_.set_delimiter(options.delimiter ? *options.delimiter : find_delimiter(first_, options.decimal));
    const cell_list model = find_model(first_);
    if (!first_.next()) about_.refuse("holds no rows");
    const std::int64_t top = first_.line();
    const bool is_layout_given = options.skip_lines > 0 && (options.delimiter || has(" \t", first_.delimiter()));
    if (!options.strict || !is_layout_given) pass_headings(model);
    if (row_reader remark{first_.comment(), first_.delimiter()}; header_.empty() && remark.next())
      if (names_all(remark.cells(), model)) header_ = remark.cells();
    choose_columns();
    decimal_ = options.decimal ? *options.decimal : find_decimal();
    if (first_.delimiter() == ',' && !options.delimiter && !options.decimal && header_.empty())
      check_commas(file.ends_with(".csv") && first_.line() == top && !options.strict);
  }

  [[nodiscard]] array values() const {
    const device on = options_.on ? *options_.on : default_device();
    return ir::with_type(options_.type, [&]<class T>(T) {
      const std::size_t count = row_count_ * columns_.size();
      const auto numbers = std::make_unique_for_overwrite<T[]>(count);
      T* next = numbers.get();
      std::string storage;
      each_row([&](const row_reader& row) {
        for (const std::size_t column : columns_) *next++ = convert<T>(row, column, storage);
      });
      return detail::upload(numbers.get(), count, options_.type, {row_count_, columns_.size()}, on);
    });
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> found;
    if (header_.size() <= std::ranges::max(columns_)) return found;
    for (const std::size_t column : columns_) {
      std::string& name = found.emplace_back(header_[column]);
      for (std::size_t at = name.find("\"\""); at != std::string::npos; at = name.find("\"\"", at + 1))
        name.erase(at, 1);
    }
    return found;
  }

private:
  /// The first number with a point, or with a comma, and what the numbers prove about that mark.
  struct mark_use {
    std::int64_t line = 0;
    std::string_view cell{};
    bool is_decimal = false, is_grouping = false;
  };
  enum content : std::uint8_t { has_value = 1, has_whole_number = 2, has_point = 4 };

  template <class... Values>
  [[noreturn]] void refuse(std::int64_t line, fmt::format_string<Values...> problem, Values&&... values) const {
    about_.refuse("line {}: {}", line, fmt::format(problem, std::forward<Values>(values)...));
  }

  template <class Visit>
  void each_row(Visit visit) const {
    row_reader row = first_;
    do visit(std::as_const(row));
    while (row.next());
  }

  /// Passes over titles, one header and its units. Any other row begins the table, even if it then fails to convert.
  void pass_headings(const cell_list& model) {
    const row_reader top = first_;
    const bool has_data = count_numbers(model) > 0 || options_.missing;
    std::int64_t below_header = 0;
    for (row_reader row = first_;;) {
      cell_list cells = row.cells();
      // R quotes its names, and has none for its first column, of row numbers.
      if (cells.size() + 1 == model.size() && *cells[0].end() == '"' && *model[0].end() == '"')
        cells.insert(cells.begin(), "");
      const bool words = is_words(cells, model);
      const bool is_units = 2 * std::ranges::count_if(cells, is_unit) > std::ranges::count_if(cells, is_word);
      // Words right below a header could be data, unless that header is too wide and so was a title.
      const bool may_be_data = has_data && row.line() == below_header && width_of(header_) <= model.size();
      bool is_heading = true;
      if (words && is_units && !header_.empty()) {
        below_header = row.line() + 1;
      } else if (words && !may_be_data && names_all(cells, model) && !is_repeated(cells)) {
        header_ = cells;
        below_header = row.line() + 1;
      } else if (width_of(cells) > 0 && (!header_.empty() || resembles(cells, model))) {
        return;
      } else {
        // What is not plainly a title is passed over only if a header follows.
        is_heading = row.line() == first_.line() && is_word(cells[0]) && (cells.size() == 1 || !is_word(model[0]));
      }
      const bool has_next = row.next();
      if (!has_next && is_heading)
        refuse(top.line(), "'{}' is not a number, and no row below has one",
               shown(fmt::to_string(fmt::join(top.cells(), " "))));
      if (!has_next) return;
      if (is_heading) first_ = row;
    }
  }

  [[nodiscard]] bool names_all(const cell_list& names, const cell_list& model) const {
    return first_.delimiter() == ' ' ? names.size() == model.size() : width_of(names) >= width_of(model);
  }

  /// Also checks the rows' lengths, counts them and notes their decimal marks.
  void choose_columns() {
    const cell_list& first = first_.cells();
    std::size_t width = std::min(width_of(header_), first.size());
    if (std::ranges::any_of(options_.columns, [](int column) { return column < 0; }))
      each_row([&](const row_reader& row) { width = std::max(width, width_of(row.cells())); });
    for (const std::int64_t column : options_.columns) columns_.push_back(column < 0 ? column + width : column);
    contents_.resize(first.size());
    const auto may_be_padding = [&](const cell_list& cells) {
      return cells.size() > 1 && width_of(cells) == 0 && !options_.delimiter;
    };
    std::int64_t empty_end = 0;
    each_row([&](const row_reader& row) {
      const cell_list& cells = row.cells();
      if (cells.size() != first.size() && width_of(cells) != width_of(first))
        refuse(row.line(),
               "it has {} cell{}, from '{}' on, but line {} has {}, from '{}' on; correct one, or set skip_lines",
               width_of(cells), width_of(cells) == 1 ? "" : "s", shown(cells[0]), first_.line(), width_of(first),
               shown(first[0]));
      ++row_count_;
      empty_end = may_be_padding(cells) ? row.line() : 0;
      for (std::size_t k = 0; k < cells.size(); ++k)
        if (!cells[k].empty() && (columns_.empty() || std::ranges::count(columns_, k) > 0))
          note_cell(row.line(), k, cells[k]);
    });
    if (header_.empty() && may_be_padding(first)) empty_end = first_.line();
    if (empty_end != 0) refuse(empty_end, "this empty row may be padding; remove it, or set delimiter to read it");
    if (!columns_.empty() && std::ranges::max(columns_) >= first.size())
      about_.refuse<value_error>("it has {} columns, counted from 0, so it lacks one of {}", width_of(first),
                                 fmt::join(options_.columns, ", "));
    for (std::size_t k = 0; k < first.size() && options_.columns.empty(); ++k)
      if (contents_[k] != 0 || !is_padding(k)) columns_.push_back(k);
  }

  /// For a column without values.
  [[nodiscard]] bool is_padding(std::size_t k) const {
    if (!header_.empty()) return k >= header_.size() || header_[k].empty();
    const auto is_unused = [](std::uint8_t flags) { return flags == 0; };
    const bool is_margin = std::all_of(contents_.begin(), contents_.begin() + k, is_unused) ||
                           std::all_of(contents_.begin() + k, contents_.end(), is_unused);
    if (keeps_empty_ && is_margin && !options_.delimiter && contents_.size() > 1)
      about_.refuse("the empty column {} may be padding; choose the columns, or set delimiter to read it", k + 1);
    return !keeps_empty_ && (is_margin || first_.delimiter() == '\t');
  }

  void note_cell(std::int64_t line, std::size_t column, std::string_view cell) {
    contents_[column] |= has_value;
    if (!points_.is_decimal && cell.back() <= '9') contents_[column] |= has(cell, '.') ? has_point : has_whole_number;
    for (const auto& [mark, other, use] : {std::tuple{'.', ',', &points_}, std::tuple{',', '.', &commas_}}) {
      if (use->is_decimal || !has(cell, mark)) continue;
      const bool as_decimal = is_number_with(cell, mark), as_grouping = is_number_with(cell, other);
      if (use->line == 0 && (as_decimal || as_grouping)) *use = {line, cell};
      use->is_decimal = as_decimal && !as_grouping;
      use->is_grouping = use->is_grouping || (as_grouping && !as_decimal);
    }
  }

  [[nodiscard]] char find_decimal() const {
    if (commas_.is_grouping && !commas_.is_decimal) return '.';
    if (points_.is_grouping && !points_.is_decimal) return ',';
    const auto& [early, late] = std::ranges::minmax(points_, commas_, {}, &mark_use::line);
    if (early.line != 0)
      refuse(late.line,
             "'{}' and line {}'s '{}' have different decimal marks; correct one, or set decimal if the other mark "
             "groups thousands",
             shown(late.cell), early.line, shown(early.cell));
    // Semicolons are what a spreadsheet writes where the decimal mark is a comma. Tabs it writes anywhere, but a
    // program that writes 950 would not write 1.050.
    const bool has_commas = commas_.line != 0, has_semicolons = first_.delimiter() == ';';
    const bool doubts_points = std::ranges::count(contents_, has_value | has_whole_number | has_point) > 0 &&
                               (has_semicolons || (first_.delimiter() == '\t' && points_.cell.ends_with('0')));
    if (late.line != 0 && !late.is_decimal && (has_commas ? !has_semicolons : doubts_points))
      refuse(late.line, "the mark in '{}' could be decimal or could group thousands; set decimal to '.' or ','",
             shown(late.cell));
    return has_commas ? ',' : '.';
  }

  /// Rows such as 1,5 or 1,234.50 could also be one number each. No program writes a cell as 05, even in a .csv file.
  void check_commas(bool is_plain_csv) const {
    std::int64_t doubt = is_plain_csv ? 0 : first_.line();
    row_reader row = first_;
    do {
      const std::string_view whole = row.cells().front(), last = row.cells().back();
      if (row.cells().size() == 1 || !is_number({whole.begin(), last.end()})) return;
      if (doubt == 0 && (whole == "-0" || (last.size() > 1 && last[0] == '0'))) doubt = row.line();
    } while (row.next());
    if (doubt != 0) refuse(doubt, "its comma could part two columns or be a decimal mark; set delimiter or decimal");
  }

  [[noreturn]] void refuse_cell(const row_reader& row, std::size_t column, std::string_view cell) const {
    const char* advice = "";
    if (is_gap(cell))
      advice = "; fill it in, or set missing to the value that it should have";
    else if (options_.delimiter && cell.find_first_of(",;\t ") != std::string_view::npos && !is_number(cell))
      advice = "; the delimiter may be another than the one given";
    else if (is_number(cell))
      advice = decimal_ == '.' ? " with a decimal point" : " with a decimal comma";
    else if (row.line() == first_.line())
      advice = "; skip the line if it is a heading, or choose the columns that hold numbers";
    about_.refuse("line {}, column {}: {}{}", row.line(), column + 1,
                  cell.empty() ? "the cell is empty" : fmt::format("'{}' is not a number", shown(cell)), advice);
  }

  template <class T>
  [[nodiscard]] T convert(const row_reader& row, std::size_t column, std::string& storage) const {
    const std::string_view cell = column < row.cells().size() ? row.cells()[column] : "";
    const std::string_view text = plain_number(cell, decimal_, storage);
    using limits = std::numeric_limits<T>;
    const T greatest = options_.type == bool_ ? 1 : limits::max();
    T exact{};
    if (const auto [past, fault] = std::from_chars(text.begin(), text.end(), exact);
        fault == std::errc{} && past == text.end() && exact <= greatest)
      return exact;
    // What is left: "1e3" for an integer, infinity, NaN, a float that underflows, and all that is wrong.
    long double wide = 0;
    const auto [past, fault] = std::from_chars(text.begin(), text.end(), wide);
    if (text.empty() || past != text.end()) {
      if (!options_.missing || !is_gap(cell)) refuse_cell(row, column, cell);
      wide = *options_.missing;
    }
    const bool in_range = wide >= limits::lowest() && wide <= greatest;
    if (fault == std::errc::result_out_of_range ||
        !(limits::is_integer ? in_range && wide == std::floor(wide) : in_range || !std::isfinite(wide)))
      about_.refuse("line {}, column {}: '{}' does not fit {}", row.line(), column + 1, shown(cell),
                    to_string(options_.type));
    return static_cast<T>(wide);
  }

  subject about_;
  const read_table_options& options_;
  bool keeps_empty_;  ///< whether rows and columns of empty cells are data
  std::string text_;
  row_reader first_;  ///< at the first row of data, once that is found
  cell_list header_;
  std::vector<std::size_t> columns_;
  std::size_t row_count_ = 0;
  std::vector<std::uint8_t> contents_;  ///< for each column, the flags of `content`
  mark_use points_, commas_;
  char decimal_ = '.';
};

}  // namespace

table read_table(const std::string& file, const read_table_options& options) {
  const subject about{"read_table", file};
  if (ir::is_complex(options.type)) about.refuse<type_error>("a cell cannot be complex; read two real columns");
  if (options.decimal && !has(".,", *options.decimal)) about.refuse<value_error>("the decimal mark is '.' or ','");
  if (options.skip_lines < 0) about.refuse<value_error>("the lines to skip cannot be negative");
  const table_reader reader{file, options};
  return {reader.values(), reader.names()};
}

array table::operator[](const std::string& name) const {
  const auto count = std::ranges::count(names, name);
  if (count != 1)
    throw value_error(
        fmt::format("ls::table: {} columns are called '{}'; {}", count, name,
                    names.empty() ? "the file has no header" : fmt::format("it has: {}", fmt::join(names, ", "))));
  return values(ellipsis, std::ranges::find(names, name) - names.begin());
}

}  // namespace lockstep
