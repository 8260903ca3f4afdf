#include "inspect/ptx/diff/changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspect/ptx/report/summary.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

using state = diff_row::state;

std::vector<diff_side> sides_of(const explained_kernel& kernel) {
  std::vector<diff_side> all;
  for (const instruction_group& group : kernel.groups) {
    for (const explained_instruction& one : group.instructions) all.push_back({group.source, one});
  }
  return all;
}

/// Adds a change if the two texts differ.
void note_change(std::vector<change>& all, std::string_view kind, std::string_view what, const std::string& before,
                 const std::string& after) {
  if (before == after) return;
  all.push_back({kind, before, after,
                 fmt::format("{}: {} -> {}", what, before.empty() ? "none" : before, after.empty() ? "none" : after)});
}

/// Counts the places with the same change as one.
class tally {
public:
  void add(change one) {
    const auto [known, is_new] = index_.try_emplace({one.kind, one.before, one.after}, all_.size());
    if (is_new) {
      all_.push_back(std::move(one));
    } else {
      ++all_[known->second].count;
    }
  }

  [[nodiscard]] std::vector<change> take() { return std::move(all_); }

private:
  std::map<std::tuple<std::string_view, std::string, std::string>, std::size_t> index_;
  std::vector<change> all_;
};

/// The literal that a register was given, if that is all it ever holds. Or else the atom itself.
atom held_in(const outline& form, const atom& one) {
  if (one.is != atom::kind::reg || one.is_written || form.is_rewritten[one.symbol] != 0) return one;
  const int origin = form.origins[one.symbol].first;
  if (origin == none || form.code.instructions[origin].form->code != op::mov) return one;
  const std::vector<atom>& copy = form.atoms[origin];
  return copy.size() == 2 && copy[1].is == atom::kind::literal ? copy[1] : one;
}

change of_atoms(const atom& a, const atom& b, std::string_view instruction) {
  const auto name = [](const atom& one) -> std::string {
    if (one.is == atom::kind::reg) return "a register";
    return one.is == atom::kind::label ? "a label" : one.text;
  };
  const bool was_literal = a.is == atom::kind::literal, is_literal = b.is == atom::kind::literal;
  if (was_literal && is_literal && a.text == b.text)
    return {"operand", "constant", "constant", "a constant moved between a register and its instruction"};
  if (was_literal && is_literal)
    return {"constant", a.text, b.text, fmt::format("the constant {} became {}", a.text, b.text)};
  if (was_literal && b.is == atom::kind::reg)
    return {"literal-to-register", a.text, name(b), fmt::format("the literal {} became a register", a.text)};
  if (is_literal && a.is == atom::kind::reg)
    return {"register-to-literal", name(a), b.text, fmt::format("a register became the literal {}", b.text)};
  if (a.is != atom::kind::reg || b.is != atom::kind::reg)
    return {"operand", name(a), name(b), fmt::format("{} became {}", name(a), name(b))};
  if (a.text.starts_with('@') || b.text.starts_with('@'))
    return {"operand", "guard", "guard", fmt::format("the guard of {} changed", instruction)};
  return {"offset", "", "", "the offset of an address changed"};
}

void describe_pair(tally& changes, const version_of_kernel& before, const version_of_kernel& after, const pairing& pair,
                   const diff_row& row) {
  const explained_instruction &old = row.before->instruction, &now = row.after->instruction;
  const mnemonic &was = *before.form.code.instructions[pair.a].form, &is = *after.form.code.instructions[pair.b].form;
  const auto add = [&](change one) {
    one.line_before = old.line;
    one.line_after = now.line;
    if (old.meaning != now.meaning && one.kind != "constant")
      one.summary += fmt::format(": {} -> {}", old.meaning, now.meaning);
    changes.add(std::move(one));
  };
  const std::vector<atom>&a = before.form.atoms[pair.a], &b = after.form.atoms[pair.b];
  if (was.text != is.text)
    add({"instruction", std::string{was.text}, std::string{is.text}, fmt::format("{} became {}", was.text, is.text)});
  if (was.row != is.row) return;
  if (a.size() != b.size()) {
    if (was.text == is.text)
      add({"operand", std::string{was.text}, "", fmt::format("{} has other operands or another guard", is.text)});
    return;
  }
  for (std::size_t at = 0; at < a.size(); ++at) {
    if (a[at].is != b[at].is) add(of_atoms(held_in(before.form, a[at]), held_in(after.form, b[at]), is.text));
    if (a[at].is == b[at].is && a[at].text != b[at].text) add(of_atoms(a[at], b[at], is.text));
  }
  if (before.form.shapes[pair.a] == after.form.shapes[pair.b]) {
    add({"operand", "", "",
         is.code == op::bra ? "a branch has another condition or goal" : "an instruction reads other values"});
  }
}

/// "5 instructions added: 2 add.s32, ..."
void describe_rest(std::vector<change>& all, const std::vector<diff_row>& rows, state is) {
  std::map<std::string, int> counts;
  change found{to_string(is), "", "", "", 1};
  int total = 0;
  for (const diff_row& row : rows) {
    if (row.is != is || (is == state::moved && !row.after)) continue;
    const explained_instruction& one = (row.after ? row.after : row.before)->instruction;
    const std::size_t start = one.text.starts_with('@') ? one.text.find(' ') + 1 : 0;
    ++counts[one.text.substr(start, one.text.find(' ', start) - start)];
    if (total++ == 0) (row.after ? found.line_after : found.line_before) = one.line;
  }
  std::vector<std::pair<std::string, int>> sorted{counts.begin(), counts.end()};
  std::ranges::stable_sort(sorted, std::greater{}, &std::pair<std::string, int>::second);
  std::vector<std::string> parts;
  for (const auto& [name, count] : sorted) parts.push_back(fmt::format("{} {}", count, name));
  (is == state::removed ? found.before : found.after) = join(parts, ", ");
  found.summary = fmt::format("{} {}: {}", counted(total, "instruction"), found.kind, listed(parts));
  if (total > 0) all.push_back(std::move(found));
}

/// Loops whose first instructions are partners belong together, and then those that are left, in order.
void describe_loops(std::vector<change>& all, const explained_kernel& before, const explained_kernel& after,
                    const std::vector<diff_row>& rows) {
  std::vector<explained_loop> gone = before.loops, fresh = after.loops;
  const auto match = [&](auto old, auto now) {
    if (old->summary != now->summary) {
      all.push_back({"loop-changed", old->summary, now->summary,
                     fmt::format("a loop changed: {} -> {}", old->summary, now->summary), 1, old->line, now->line});
    }
    gone.erase(old);
    fresh.erase(now);
  };
  for (const diff_row& row : rows) {
    if (!row.before || !row.after || row.after->instruction.begins_loop == 0) continue;
    const auto old = std::ranges::find(gone, row.before->instruction.begins_loop, &explained_loop::number);
    const auto now = std::ranges::find(fresh, row.after->instruction.begins_loop, &explained_loop::number);
    if (old != gone.end() && now != fresh.end()) match(old, now);
  }
  while (!gone.empty() && !fresh.empty()) match(gone.begin(), fresh.begin());
  for (const explained_loop& one : fresh)
    all.push_back({"loop-added", "", one.summary, "a new loop: " + one.summary, 1, 0, one.line});
  for (const explained_loop& one : gone)
    all.push_back({"loop-removed", one.summary, "", "a loop is gone: " + one.summary, 1, one.line, 0});
}

std::vector<change> effects_of(const explained_kernel& before, const explained_kernel& after) {
  constexpr std::pair<double work::*, std::string_view> measures[] = {
      {&work::loads, "loads"},
      {&work::stores, "stores"},
      {&work::atomics, "atomics"},
      {&work::loaded_bytes, "bytes loaded"},
      {&work::stored_bytes, "bytes stored"},
      {&work::shared_bytes, "bytes of shared memory"},
      {&work::local_bytes, "bytes of local memory"},
      {&work::fmas, "fmas"},
      {&work::float16_operations, "float16 operations"},
      {&work::float32_operations, "float32 operations"},
      {&work::float64_operations, "float64 operations"},
      {&work::tensor_operations, "tensor operations"},
      {&work::barriers, "barriers"},
      {&work::instructions, "instructions"},
  };
  const bool has_open_loop = before.has_open_loop || after.has_open_loop;
  std::vector<change> all;
  for (const auto& [measure, name] : measures) {
    note_change(all, "work",
                fmt::format("{} per thread{}", name, has_open_loop ? ", apart from loops of unknown length" : ""),
                figure(before.per_thread.*measure), figure(after.per_thread.*measure));
  }
  for (std::size_t at = 0; before.loops.size() == after.loops.size() && at < after.loops.size(); ++at) {
    const explained_loop &old = before.loops[at], &now = after.loops[at];
    if (old.trips || now.trips || old.unrolled != now.unrolled) continue;
    for (const auto& [measure, name] : measures) {
      note_change(all, "work", fmt::format("{} per iteration of loop {}", name, now.number),
                  figure(old.per_trip.*measure), figure(now.per_trip.*measure));
    }
  }
  if (before.limit && after.limit) {
    note_change(all, "intensity",
                has_open_loop ? "operations per byte, if those loops are long" : "operations per byte",
                figure(before.limit->intensity), figure(after.limit->intensity));
    note_change(all, "bound", "bound by", std::string{to_string(before.limit->bound_by)},
                std::string{to_string(after.limit->bound_by)});
  }
  if (before.assembled && after.assembled) {
    const resources &old = *before.assembled, &now = *after.assembled;
    note_change(all, "registers", "registers", figure(old.registers), figure(now.registers));
    note_change(all, "spills", "bytes of spill stores", std::to_string(old.spill_store_bytes),
                std::to_string(now.spill_store_bytes));
    note_change(all, "occupancy", "occupancy", fmt::format("{:.0f}%", 100 * old.occupancy),
                fmt::format("{:.0f}%", 100 * now.occupancy));
  }
  std::set<std::string_view> said;
  const auto is_only_in = [&](const finding& one, const explained_kernel& other) {
    return std::ranges::count(other.findings, one.kind, &finding::kind) == 0 && said.insert(one.kind).second;
  };
  for (const finding& one : after.findings) {
    if (is_only_in(one, before))
      all.push_back({"finding-added", "", std::string{one.kind},
                     fmt::format("new finding, {}: {}", one.kind, one.message), 1, 0, one.lines[0]});
  }
  for (const finding& one : before.findings) {
    if (is_only_in(one, after))
      all.push_back({"finding-removed", std::string{one.kind}, "", fmt::format("the finding {} is gone", one.kind), 1,
                     one.lines[0], 0});
  }
  return all;
}

std::string sizes_of_parameters(const function& code) {
  std::vector<std::string> all;
  for (const int index : code.parameters) all.push_back(fmt::format("{}", code.symbols[index].bytes));
  return join(all, ", ");
}

std::string tunings_of(const function& code) {
  std::vector<std::string> all;
  for (const tuning& one : code.tunings) {
    all.emplace_back(one.name);
    for (const int number : one.numbers) all.push_back(figure(number));
  }
  return join(all, " ");
}

std::string variables_of(const function& code) {
  std::set<std::string> all;
  for (const symbol& one : code.symbols) {
    if (one.is != symbol::kind::variable || (one.in != space::shared && one.in != space::local)) continue;
    all.insert(fmt::format("{} bytes of {} memory{}", one.bytes, to_string(one.in),
                           one.in == space::shared ? " in " + short_name(one.name) : ""));
  }
  return join({all.begin(), all.end()}, ", ");
}

}  // namespace

std::vector<change> interface_changes(const function& before, const function& after) {
  std::vector<change> all;
  note_change(all, "signature", "the signature", demangled(before.name), demangled(after.name));
  if (all.empty())
    note_change(all, "signature", "the parameters' bytes", sizes_of_parameters(before), sizes_of_parameters(after));
  note_change(all, "launch-bounds", "the launch bounds", tunings_of(before), tunings_of(after));
  note_change(all, "variable", "its variables", variables_of(before), variables_of(after));
  if (before.instructions.size() != after.instructions.size()) return all;  // nvcc marks the loops that it adds, too
  const auto marks = [](const function& code) {
    return fmt::format("{}", std::ranges::count(code.instructions, true, &instruction::no_unroll));
  };
  note_change(all, "loop-changed", "loops that ptxas may not unroll", marks(before), marks(after));
  return all;
}

kernel_diff compare(const version_of_kernel& before, const version_of_kernel& after) {
  kernel_diff found{after.explained.signature,
                    interface_changes(before.form.code, after.form.code),
                    effects_of(before.explained, after.explained),
                    {},
                    before.explained.limit,
                    after.explained.limit};
  const std::vector<diff_side> old = sides_of(before.explained), now = sides_of(after.explained);
  tally in_place;
  for (const pairing& pair : align(before.form, after.form)) {
    diff_row& row = found.rows.emplace_back();
    row.is = pair.is;
    if (pair.a != none) row.before = old[pair.a];
    if (pair.b != none) row.after = now[pair.b];
    if (pair.is == state::changed) describe_pair(in_place, before, after, pair, row);
  }
  const std::size_t of_interface = found.changes.size();
  describe_loops(found.changes, before.explained, after.explained, found.rows);
  for (change& one : in_place.take()) found.changes.push_back(std::move(one));
  for (const state is : {state::removed, state::added, state::moved}) describe_rest(found.changes, found.rows, is);
  if (found.changes.size() == of_interface && !are_same(before.form, after.form)) {
    found.changes.push_back({"operand", "", "", "the same instructions share their registers differently"});
  }
  return found;
}

}  // namespace lockstep::inspect::ptx
