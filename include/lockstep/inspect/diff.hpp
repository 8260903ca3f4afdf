// What changed between two builds' PTX, whatever the numbers of their registers and labels.
#pragma once

#include <lockstep/inspect/explain.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inspect {

struct change {
  std::string_view kind;  ///< "constant", "instruction", "loop-added", "target"; docs/inspector.md lists them
  std::string before, after;
  std::string summary;                  ///< "the constant 1.5 became 3"
  int count = 1;                        ///< of places with just this change
  int line_before = 0, line_after = 0;  ///< of the first, in the PTX; 0 where it has none
};

/// An instruction in one of the two files.
struct diff_side {
  source_line source;
  explained_instruction instruction;
};

struct diff_row {
  enum class state : std::uint8_t { same, changed, removed, added, moved };

  state is = state::same;
  std::optional<diff_side> before, after;  ///< one that moved has a row at each of its places
};

struct kernel_diff {
  std::string signature;
  std::vector<change> changes;  ///< none if the code is the same
  std::vector<change> effects;  ///< on the work, the bound, the registers and the findings
  std::vector<diff_row> rows;   ///< none if the code is the same
  std::optional<roofline> limit_before, limit_after;
};

struct difference {
  std::string before, after;         ///< the files' names
  std::string summary;               ///< one sentence
  std::vector<change> changes;       ///< of the header and the variables, and kernels that one file lacks
  std::vector<kernel_diff> kernels;  ///< and functions, that both have

  [[nodiscard]] bool is_same() const;
};

[[nodiscard]] std::string_view to_string(diff_row::state state);

/// Kernels are paired by name, and so are two that are left over. Throws as `explain` does.
[[nodiscard]] difference diff(const code_file& before, const code_file& after, const explain_options& options = {});

[[nodiscard]] std::string to_text(const difference& found, const text_options& options = {});
/// One page that loads nothing and has no script.
[[nodiscard]] std::string to_html(const difference& found);

}  // namespace lockstep::inspect
