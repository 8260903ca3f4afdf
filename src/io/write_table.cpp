#include <lockstep/io/table.hpp>

#include "io/cells.hpp"
#include "ir/types.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstring>

namespace lockstep {
namespace {

std::string header_of(const std::vector<std::string>& names, char delimiter) {
  // Programs that read columns between spaces expect the header to be a comment. So must one that looks like a row.
  const bool is_comment = delimiter == ' ' || names[0].starts_with('%') || std::ranges::any_of(names, io::is_number) ||
                          std::ranges::none_of(names, io::is_word);
  // A lone column does not show its delimiter, so its name must hold none.
  const std::string special = std::string{delimiter} + (names.size() == 1 ? "\"#\t ,;|" : "\"#\t");
  std::string line = is_comment ? "# " : "";
  for (const std::string& name : names) {
    const bool is_plain = !name.empty() && name.find_first_of(special) == std::string::npos;
    if (!is_plain) line += '"';
    for (const char c : name) line.append(c == '"' ? 2 : 1, c);
    if (!is_plain) line += '"';
    line += &name == &names.back() ? '\n' : delimiter;
  }
  return line;
}

}  // namespace

void write_table(const std::string& file, const array& values, const write_table_options& options) {
  const io::subject about{"write_table", file};
  if (ir::is_complex(values.dtype()))
    about.refuse<type_error>("a cell cannot be complex; write the parts as two columns");
  if (values.ndim() != 1 && values.ndim() != 2)
    about.refuse<value_error>("shape {} is not that of a table; reshape it, or use ls::save",
                              to_string(values.shape()));
  const auto columns = static_cast<std::size_t>(values.ndim() == 2 ? values.shape(1) : 1);
  if (!options.names.empty() && options.names.size() != columns)
    about.refuse<value_error>("there are {} names for {} columns", options.names.size(), columns);
  for (const std::string& name : options.names)
    if (name.find_first_of("\r\n") != std::string::npos)
      about.refuse<value_error>("a column's name holds a line break");
  const char blank = file.ends_with(".tsv") ? '\t' : ' ';
  const char delimiter = options.delimiter.value_or(file.ends_with(".csv") ? ',' : blank);
  if (std::isalnum(static_cast<unsigned char>(delimiter)) != 0 || std::strchr(".+-#\"\r\n", delimiter) != nullptr)
    about.refuse<value_error>("this delimiter could not be told from the numbers; use a comma, a tab or a space");

  io::output_file out{about};
  if (!options.names.empty()) out.write(header_of(options.names, delimiter));
  ir::with_type(values.dtype(), [&]<class T>(T) {
    std::size_t written = 0;
    for (const T value : to_vector<T>(values)) {
      std::array<char, 32> text{};
      char* end = std::to_chars(text.data(), &text.back(), +value).ptr;
      *end++ = ++written % columns == 0 ? '\n' : delimiter;
      out.write({text.data(), end});
    }
  });
  out.commit();
}

}  // namespace lockstep
