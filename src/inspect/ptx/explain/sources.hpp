// The source behind a module's `.loc` directives.
#pragma once

#include <lockstep/inspect/explain.hpp>

#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

/// Reads each file once, and only if it is named like source: PTX from elsewhere cannot put other files in a report.
class source_files {
public:
  /// A file that is not where the PTX says is looked for beside `ptx_file`.
  source_files(const module& unit, std::string ptx_file) : unit_(unit), ptx_file_(std::move(ptx_file)) {}

  /// Of inlined code, the innermost line that is not in a library's header.
  [[nodiscard]] source_line line_of(int location);
  /// The library function that was inlined at that line, or nothing.
  [[nodiscard]] std::string library_call_at(int location) const;
  /// As its definition has them, or else "arg0" and so on.
  [[nodiscard]] std::vector<std::string> parameter_names(const function& code);

private:
  /// That location, and the one inlined at it.
  [[nodiscard]] std::pair<int, int> users_of(int location) const;
  /// The source from the parenthesis of its parameters on, or nothing.
  [[nodiscard]] std::string definition_of(const function& code);
  [[nodiscard]] std::string_view path_of(int file) const;
  [[nodiscard]] std::string_view text_of(int file, int line);

  const module& unit_;
  std::string ptx_file_;
  std::map<int, std::vector<std::string>> lines_;
};

}  // namespace lockstep::inspect::ptx
