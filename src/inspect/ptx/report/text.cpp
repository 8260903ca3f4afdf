// Explanations and differences for a terminal.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "inspect/ptx/report/summary.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect {
namespace {

using namespace ptx;

constexpr std::size_t label_column = 18, meaning_column = 54, deepest_indent = 6;

/// Every piece of text passes through `put`, which makes it safe to print.
class screen {
public:
  explicit screen(const text_options& options) : paint_(options.paint), width_(std::max(options.width, 60)) {}

  screen& put(std::string_view text, std::optional<ink> colour = {}) {
    const std::string safe = printable(text);
    column_ += safe.size();
    text_ += colour ? paint_(*colour, safe) : safe;
    return *this;
  }

  /// Goes to this column, on the next line if this one is too full.
  screen& tab(std::size_t column) {
    if (column_ > 0 && column_ + 1 > column) end();
    return put(std::string(column - column_, ' '));
  }

  /// Lines after the first begin in the column `indent`.
  screen& wrap(std::string_view text, std::size_t indent, std::optional<ink> colour = {}) {
    while (column_ + text.size() > width_) {
      const std::size_t cut = text.rfind(' ', width_ - std::min(column_, width_));
      if (cut == std::string_view::npos || cut == 0) break;
      put(text.substr(0, cut), colour).end().tab(indent);
      text.remove_prefix(cut + 1);
    }
    return put(text, colour);
  }

  screen& end() {
    text_ += '\n';
    column_ = 0;
    return *this;
  }

  [[nodiscard]] bool fits(std::size_t more) const { return column_ + more <= width_; }
  [[nodiscard]] std::string take() { return std::move(text_); }

private:
  painter paint_;
  std::size_t width_, column_ = 0;
  std::string text_;
};

void print(screen& out, const std::vector<topic>& topics) {
  for (const topic& one : topics) {
    out.tab(2).put(one.label, ink::faint);
    for (const std::string& sentence : one.sentences) {
      const bool is_verdict = one.label == "bound" && &sentence == one.sentences.data();
      out.tab(label_column)
          .wrap(sentence, label_column + 2, is_verdict ? std::optional{ink::bold} : std::nullopt)
          .end();
    }
  }
}

void print(screen& out, const source_line& source, const std::string& note) {
  if (source.line == 0) return;
  out.tab(2).put(place_of(source), ink::cyan);
  if (!source.text.empty()) out.put("  ").put(source.text, ink::bold);
  if (!note.empty()) out.put("  (" + note + ")", ink::faint);
  out.end();
}

void print(screen& out, const explained_instruction& one) {
  if (!one.labels.empty()) {
    out.tab(7).put(join(one.labels, ", ") + ":", ink::magenta);
    if (one.begins_loop != 0)
      out.tab(meaning_column)
          .put(fmt::format("loop {0}; trip{0} counts its iterations from 0", one.begins_loop), ink::magenta);
    out.end();
  }
  out.put(fmt::format("{:>7}  ", one.line), ink::faint).put(one.text);
  const std::size_t column = meaning_column + 2 * std::min<std::size_t>(one.depth, deepest_indent);
  if (!one.meaning.empty())
    out.tab(column).wrap(one.meaning, column + 2, one.category == "control" ? ink::magenta : ink::green);
  if (const std::string note = note_of(one); !note.empty()) {
    if (one.meaning.empty() || !out.fits(note.size() + 5)) {
      out.tab(meaning_column + 2);
    } else {
      out.put("  ");
    }
    out.wrap("// " + note, meaning_column + 5, one.meaning.empty() ? ink::red : ink::faint);
  }
  out.end();
}

void print(screen& out, const finding& one) {
  const ink colour = one.severity == finding::level::warning ? ink::yellow : ink::blue;
  out.tab(2)
      .put(to_string(one.severity), colour)
      .tab(label_column)
      .put(place_of(one), ink::cyan)
      .put(fmt::format("  [{}]", one.kind), ink::faint)
      .end();
  out.tab(label_column).wrap(one.message, label_column).end();
  out.tab(label_column).put("remedy: ", ink::faint).wrap(one.remedy, label_column + 2).end();
}

void print(screen& out, const explained_kernel& kernel, bool with_instructions) {
  out.end().wrap(join({std::string{kernel.kind}, kernel.signature}, " "), 2, ink::bold).end();
  if (with_instructions) {
    for (const instruction_group& group : kernel.groups) {
      print(out.end(), group.source, group.note);
      for (const explained_instruction& one : group.instructions) print(out, one);
    }
    out.end();
  }
  print(out, topics_of(kernel));
  for (const finding& one : kernel.findings) print(out.end(), one);
}

void print(screen& out, const std::string& label, const std::vector<change>& changes) {
  if (!changes.empty()) print(out, {topic_of(label, changes)});
}

void print(screen& out, const diff_side& side, char sign, std::optional<ink> colour) {
  out.put(fmt::format("{} {:>5}  {}", sign, side.instruction.line, side.instruction.text), colour);
  if (colour && !side.instruction.meaning.empty())
    out.tab(meaning_column).wrap(side.instruction.meaning, meaning_column + 2);
  out.end();
}

void print(screen& out, const std::vector<diff_row>& rows) {
  constexpr std::ptrdiff_t context = 2;
  using enum diff_row::state;
  source_line heading;
  bool has_gap = true;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const auto first = row - std::min(row - rows.begin(), context),
               last = row + std::min(rows.end() - row, context + 1);
    if (std::all_of(first, last, [](const diff_row& one) { return one.is == same; })) {
      has_gap = true;
      continue;
    }
    if (std::exchange(has_gap, false)) out.end();
    if (row->is == same) {
      print(out, *row->after, ' ', std::nullopt);
      continue;
    }
    if (row->after && row->after->source != heading) {
      heading = row->after->source;
      print(out, heading, "");
    }
    const bool has_moved = row->is == moved;
    if (row->before) print(out, *row->before, has_moved ? '<' : '-', has_moved ? ink::blue : ink::red);
    if (row->after) print(out, *row->after, has_moved ? '>' : '+', has_moved ? ink::blue : ink::green);
  }
}

}  // namespace

std::string to_text(const explanation& explained, const text_options& options) {
  screen out{options};
  if (!explained.unexplained.empty()) {
    for (const std::string& signature : explained.unexplained) out.put(signature).end();
    out.end().put(explained.file, ink::bold).put(": " + too_many(explained)).end();
  }
  for (const explained_module& unit : explained.modules) {
    if (&unit != explained.modules.data()) out.end();
    out.put(join({explained.file, unit.name}, ": "), ink::bold).end();
    print(out, topics_of(unit));
    if (unit.kernels.empty()) out.tab(label_column).put("it has no kernel and no function").end();
    for (const explained_kernel& kernel : unit.kernels) print(out, kernel, options.instructions);
  }
  if (explained.modules.empty() && explained.unexplained.empty())
    out.put(explained.file + ": its PTX has no kernel").end();
  return out.take();
}

std::string to_text(const difference& found, const text_options& options) {
  screen out{options};
  out.put(fmt::format("{} -> {}", found.before, found.after), ink::bold).end().wrap(found.summary, 2).end();
  if (!found.changes.empty()) print(out.end(), "changes", found.changes);
  for (const kernel_diff& kernel : found.kernels) {
    if (kernel.changes.empty()) continue;
    out.end().wrap(kernel.signature, 2, ink::bold).end();
    print(out, "changes", kernel.changes);
    print(out, "effects", kernel.effects);
    if (options.instructions) print(out, kernel.rows);
  }
  return out.take();
}

}  // namespace lockstep::inspect
