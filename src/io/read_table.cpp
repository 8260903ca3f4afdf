// Finds the delimiter, then the first row of numbers, then the columns and the decimal mark, and only then converts.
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

bool has(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }

std::size_t filled(const cell_list& cells) { return cells.size() - std::ranges::count(cells, ""); }

/// Without the empty cells at the end.
std::size_t width_of(const cell_list& cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](std::string_view cell) { return !cell.empty(); });
}

bool begins_as_number(std::string_view cell) {
  const std::string_view first = cell.substr(0, 3);
  return is_number(cell.substr(0, cell[0] == '-' ? 2 : 1)) || (first >= "\uff10" && first <= "\uff19");  // wide digits
}

/// For a message: not long, and with no characters that a terminal would obey.
std::string shown(std::string_view cell) {
  constexpr std::size_t longest = 40;
  std::string text{cell.substr(0, longest)};
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return cell.size() > longest ? text + "..." : text;
}

/// The one under which most of the first rows' text is numbers.
char find_delimiter(const row_reader& start, std::optional<char> decimal) {
  constexpr int enough_rows = 1000;
  char best = ',';
  std::size_t most = 0;
  for (const char candidate : {',', ';', '\t', ' ', '|'}) {
    if (candidate == ',' && decimal == ',') continue;  // ';' reads a lone column as well
    row_reader rows = start;
    rows.set_delimiter(candidate);
    std::size_t score = 0;
    bool parts_cells = false;
    for (int counted = 0; counted < enough_rows && rows.next(); ++counted) {
      // A lone "1,2" is two numbers, unless the caller says otherwise.
      const bool may_have_comma = candidate == ',' || decimal == ',' || rows.cells().size() > 1;
      for (const std::string_view cell : rows.cells())
        if ((may_have_comma || !has(cell, ',')) && is_number(cell)) score += cell.size();
      parts_cells = parts_cells || filled(rows.cells()) > 1;
    }
    // Under any other delimiter the tab beside an empty column is a mere blank, so only the header shows it.
    if (score > most || (score == most && score > 0 && candidate == '\t' && parts_cells))
      std::tie(best, most) = std::pair{candidate, score};
  }
  return best;
}

class table_reader {
public:
  table_reader(const std::string& file, const read_table_options& options)
      : about_{"read_table", file}, options_(options), text_(read_text(about_)), first_(text_, ' ') {
    first_.skip_lines(options.skip_lines);
    first_.set_delimiter(options.delimiter ? *options.delimiter : find_delimiter(first_, options.decimal));
    find_first_row();
    survey();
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
      for (std::size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos;) name.erase(at++, 1);
    }
    return found;
  }

private:
  /// Where a cell showed something about the decimal mark.
  struct sighting {
    std::int64_t line = 0;
    std::string_view cell{};

    explicit operator bool() const { return line != 0; }
    void note(std::int64_t at, std::string_view seen) {
      if (line == 0) *this = {at, seen};
    }
  };
  struct mark_use {
    sighting any, surely_decimal, surely_grouping;
  };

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

  /// Those that were asked for, if the row has them all.
  [[nodiscard]] cell_list wanted(const cell_list& cells) const {
    if (options_.columns.empty()) return cells;
    cell_list chosen;
    for (const std::int64_t column : options_.columns) {
      const auto index = static_cast<std::size_t>(column < 0 ? column + width_of(cells) : column);
      if (index >= cells.size()) return {};
      chosen.push_back(cells[index]);
    }
    return chosen;
  }

  [[nodiscard]] bool is_value(std::string_view cell) const {
    return is_number(cell) || (options_.missing && marks_missing(cell));
  }

  [[nodiscard]] bool is_all_numbers(const cell_list& cells) const {
    const cell_list chosen = wanted(cells);
    return filled(chosen) > 0 &&
           std::ranges::all_of(chosen, [&](std::string_view cell) { return cell.empty() || is_value(cell); });
  }

  /// Whether it could be a row of the table with a mistake in it, which must not pass for a title.
  [[nodiscard]] bool resembles(const cell_list& cells, const cell_list& model) const {
    cell_list chosen = wanted(cells);
    std::erase(chosen, "");
    if (chosen.empty() || cells[0].starts_with('%')) return false;  // a comment of MATLAB or COMSOL
    const auto numbers =
        static_cast<std::size_t>(std::ranges::count_if(chosen, [](auto cell) { return is_number(cell); }));
    if (std::ranges::all_of(chosen, begins_as_number) && !has(chosen[0], ' ')) return true;
    if (numbers >= 2 && (2 * numbers > chosen.size() || is_number(chosen[0]))) return true;
    // Below the header of a lone column, "about 1.5" is no second title.
    if (filled(model) == 1 && !header_.empty() && is_number(chosen.back().substr(chosen.back().rfind(' ') + 1)))
      return true;
    return width_of(cells) == width_of(model) && (numbers > 0 || std::ranges::all_of(chosen, marks_missing));
  }

  void find_first_row() {
    row_reader rows = first_;
    cell_list model;
    for (bool found = false; !found && rows.next();) {
      found = is_all_numbers(rows.cells());
      if (found || std::ranges::any_of(rows.cells(), [](std::string_view cell) { return is_number(cell); }))
        model = rows.cells();
    }
    for (rows = first_; rows.next(); header_ = names_in(rows.cells(), model)) {
      if (!is_all_numbers(rows.cells()) && !resembles(rows.cells(), model)) continue;
      first_ = rows;
      if (row_reader remark{rows.comment(), rows.delimiter()}; header_.empty() && remark.next())
        header_ = names_in(remark.cells(), model);
      return;
    }
    if (!first_.next()) about_.refuse("holds no rows");
    if (!options_.columns.empty() && wanted(model).empty() && !model.empty())
      about_.refuse<value_error>("it has {} columns, counted from 0, so it lacks one of {}", width_of(model),
                                 fmt::join(options_.columns, ", "));
    const std::int64_t line = first_.line();
    refuse(line, "'{}' is not a number, and no row below has only numbers",
           shown(fmt::to_string(fmt::join(first_.cells(), " "))));
  }

  [[nodiscard]] bool is_quoted(std::string_view cell) const {
    return !cell.empty() && cell.data() > text_.data() && cell.data()[-1] == '"';
  }

  /// A row of units does not replace the header above it.
  [[nodiscard]] cell_list names_in(cell_list cells, const cell_list& model) const {
    if (!cells.empty() && cells[0].starts_with('%')) {
      cells[0].remove_prefix(std::min(cells[0].find_first_not_of("% "), cells[0].size()));
      if (cells[0].empty()) cells.erase(cells.begin());
    }
    // R quotes its names, and has none for its first column, of row numbers.
    if (cells.size() + 1 == model.size() && !cells.empty() && is_quoted(cells[0]) && is_quoted(model[0]))
      cells.insert(cells.begin(), "");
    const bool are_units =
        std::ranges::all_of(cells, [](std::string_view cell) { return cell.empty() || has("[(-", cell[0]); });
    const bool fits = first_.delimiter() == ' ' ? cells.size() == model.size() : width_of(cells) >= width_of(model);
    return fits && !(are_units && !header_.empty()) ? cells : header_;
  }

  void survey() {
    const cell_list model = first_.cells();
    for (const std::int64_t column : options_.columns)
      columns_.push_back(static_cast<std::size_t>(column < 0 ? column + width_of(model) : column));
    std::vector<char> is_used(model.size());
    each_row([&](const row_reader& row) {
      const cell_list& cells = row.cells();
      if (cells.size() != model.size() && width_of(cells) != width_of(model)) refuse_ragged(row);
      ++row_count_;
      for (const std::size_t column : columns_) note_marks(row, column);
      for (std::size_t column = 0; column < cells.size() && columns_.empty(); ++column) {
        if (cells[column].empty()) continue;
        is_used[column] = 1;
        note_marks(row, column);
      }
    });
    // A column with neither a name nor a value is a margin.
    for (std::size_t column = 0; column < is_used.size() && options_.columns.empty(); ++column)
      if (is_used[column] != 0 || (column < header_.size() && !header_[column].empty())) columns_.push_back(column);
    decimal_ = options_.decimal ? *options_.decimal : find_decimal();
    if (first_.delimiter() == ',' && !options_.delimiter && !options_.decimal && model.size() == 2) check_two_columns();
  }

  [[noreturn]] void refuse_ragged(const row_reader& row) const {
    const std::size_t width = width_of(row.cells());
    refuse(row.line(),
           "it has {} cell{}, from '{}' on, but line {} has {}, from '{}' on; correct or remove the odd one, or set "
           "skip_lines if it is above the table",
           width, width == 1 ? "" : "s", shown(row.cells()[0]), first_.line(), width_of(first_.cells()),
           shown(first_.cells()[0]));
  }

  void note_marks(const row_reader& row, std::size_t column) {
    const std::string_view cell = column < row.cells().size() ? row.cells()[column] : "";
    for (const auto& [mark, other, use] : {std::tuple{'.', ',', &points_}, std::tuple{',', '.', &commas_}}) {
      if (use->surely_decimal || !has(cell, mark)) continue;
      const bool as_decimal = is_number(cell, mark), as_grouping = is_number(cell, other);
      if (as_decimal || as_grouping) use->any.note(row.line(), cell);
      if (as_decimal && !as_grouping) use->surely_decimal.note(row.line(), cell);
      if (as_grouping && !as_decimal) use->surely_grouping.note(row.line(), cell);
    }
  }

  [[nodiscard]] char find_decimal() const {
    if (commas_.surely_grouping && !commas_.surely_decimal) return '.';
    if (points_.surely_grouping && !points_.surely_decimal) return ',';
    if (points_.any && commas_.any) {
      const auto [early, late] = points_.any.line <= commas_.any.line ? std::pair{points_.any, commas_.any}
                                                                      : std::pair{commas_.any, points_.any};
      refuse(late.line,
             "'{}' and line {}'s '{}' have different decimal marks; correct one, or set decimal if the other mark "
             "groups thousands",
             shown(late.cell), early.line, shown(early.cell));
    }
    // Semicolons are what a spreadsheet writes where the decimal mark is a comma. Tabs it writes anywhere, but a
    // program that writes 950 would not write 1.050.
    const bool has_semicolons = first_.delimiter() == ';';
    const bool doubts_points = has_semicolons || (first_.delimiter() == '\t' && points_.any.cell.ends_with('0'));
    const mark_use& use = commas_.any ? commas_ : points_;
    if (use.any && !use.surely_decimal && (commas_.any ? !has_semicolons : doubts_points && mixes_whole_numbers()))
      refuse(use.any.line, "the mark in '{}' could be decimal or could group thousands; set decimal to '.' or ','",
             shown(use.any.cell));
    return commas_.any ? ',' : '.';
  }

  /// Whether a column has numbers both with and without a point, as one with 950 and 1.050 has.
  [[nodiscard]] bool mixes_whole_numbers() const {
    bool mixes = false;
    each_row([&](const row_reader& row) {
      for (const std::size_t column : columns_)
        if (column < std::min(row.cells().size(), first_.cells().size()))
          mixes = mixes || (has(row.cells()[column], '.') != has(first_.cells()[column], '.') &&
                            is_number(row.cells()[column]) && is_number(first_.cells()[column]));
    });
    return mixes;
  }

  /// Pairs such as 1,5 could also be one column with decimal commas.
  void check_two_columns() const {
    if (points_.any || commas_.any || !header_.empty()) return;
    row_reader above{text_, ','};
    above.skip_lines(options_.skip_lines);
    sighting doubt;
    if (above.next() && above.line() < first_.line()) doubt.note(first_.line(), first_.cells()[0]);
    bool could_be_fractions = true;
    each_row([&](const row_reader& row) {
      const std::string_view whole = row.cells()[0], fraction = row.cells().size() > 1 ? row.cells()[1] : "";
      could_be_fractions =
          could_be_fractions && fraction.begin() == whole.end() + 1 && !fraction.empty() && !has("+-", fraction[0]);
      if (whole == "-0" || (fraction.size() > 1 && fraction[0] == '0')) doubt.note(row.line(), whole);
    });
    if (doubt && could_be_fractions)
      refuse(doubt.line, "its comma could part two columns or be a decimal mark; set delimiter or decimal to ','");
  }

  [[noreturn]] void refuse_cell(const row_reader& row, std::size_t column, std::string_view cell) const {
    const char* advice = "";
    if (cell.empty() || marks_missing(cell))
      advice = "; fill it in, or set missing to the value that it should have";
    else if (options_.delimiter && cell.find_first_of(",;\t ") != std::string_view::npos && !is_number(cell))
      advice = "; the delimiter may be another than the one given";
    else if (is_number(cell))
      advice = decimal_ == '.' ? " with a decimal point" : " with a decimal comma";
    else if (row.line() == first_.line())
      advice = "; skip the line if it is a header, or choose the columns that hold numbers";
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
    // What is left: "1e3" for an integer, infinity, NaN, a real that underflows, and all that is wrong.
    long double wide = 0;
    const auto [past, fault] = std::from_chars(text.begin(), text.end(), wide);
    if (text.empty() || past != text.end()) {
      if (!options_.missing || !(cell.empty() || marks_missing(cell))) refuse_cell(row, column, cell);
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
  std::string text_;
  row_reader first_;  ///< at the first row of numbers, once that is found
  cell_list header_;
  std::vector<std::size_t> columns_;
  std::size_t row_count_ = 0;
  mark_use points_, commas_;
  char decimal_ = '.';
};

}  // namespace

table read_table(const std::string& file, const read_table_options& options) {
  const subject about{"read_table", file};
  if (options.type >= complex64) about.refuse<type_error>("a cell cannot be complex; read two real columns");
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
