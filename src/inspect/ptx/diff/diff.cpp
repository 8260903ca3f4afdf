// Pairs the functions of two files, and compares their headers.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspect/ptx/diff/changes.hpp"
#include "inspect/ptx/explain/selection.hpp"
#include "inspect/ptx/syntax/lexer.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

struct entry {
  chosen_module* owner;
  const function* code;
  std::string signature;
  int partner = none;
  bool differs = false;
  explained_kernel explained{};
};

/// One of the two files.
struct side {
  side(const code_file& of, const explain_options& options) : file(of), chosen(select(of, options)) {
    for (chosen_module& owner : chosen.modules) {
      for (const function* code : owner.functions) entries.push_back({&owner, code, demangled(code->name)});
    }
  }

  /// What its modules say, such as "sm_80 and sm_90".
  template <class Words>
  [[nodiscard]] std::string header(Words words) const {
    std::set<std::string> all;
    for (const chosen_module& one : chosen.modules) {
      if (!one.unit.is_fragment()) all.insert(words(one.unit));
    }
    return all.empty() ? "none" : listed(all);
  }

  /// Those in global and constant memory, each with its size and initial value.
  [[nodiscard]] std::map<std::string, std::string> variables() const {
    std::map<std::string, std::string> all;
    for (const chosen_module& one : chosen.modules) {
      for (const auto& [name, variable] : one.unit.variables) {
        if (variable.declared.in == space::shared) continue;
        const std::string size =
            fmt::format("{} bytes of {} memory", variable.declared.bytes, to_string(variable.declared.in));
        all[demangled(name)] = join({size, tidy(variable.initialiser)}, " = ");
      }
    }
    return all;
  }

  /// ptxas runs once for each module.
  void explain_differing(const explain_options& options) {
    for (auto first = entries.begin(); first != entries.end();) {
      const auto last = std::find_if(first, entries.end(), [&](const entry& one) { return one.owner != first->owner; });
      std::vector<const function*> functions;
      for (const entry& one : std::span{first, last}) {
        if (one.differs) functions.push_back(one.code);
      }
      explained_module found = explain_module(*first->owner, functions, file.name(), options);
      for (auto next = found.kernels.begin(); first != last; ++first) {
        if (first->differs) first->explained = std::move(*next++);
      }
    }
  }

  const code_file& file;
  selection chosen;
  std::vector<entry> entries;
};

/// By `key`, in order. With `only_single`, not if several that are left have that key.
template <class Key>
void pair_by(side& before, side& after, bool only_single, Key key) {
  std::map<std::string, std::array<std::vector<int>, 2>> groups;
  for (const int which : {0, 1}) {
    const std::vector<entry>& entries = (which == 0 ? before : after).entries;
    for (int at = 0; at < std::ssize(entries); ++at) {
      if (entries[at].partner == none) groups[key(entries[at])][which].push_back(at);
    }
  }
  for (const auto& [name, group] : groups) {
    if (only_single && (group[0].size() > 1 || group[1].size() > 1)) continue;
    for (std::size_t at = 0; at < std::min(group[0].size(), group[1].size()); ++at) {
      before.entries[group[0][at]].partner = group[1][at];
      after.entries[group[1][at]].partner = group[0][at];
    }
  }
}

std::vector<change> header_changes(const side& before, const side& after) {
  std::vector<change> all;
  const auto compare_words = [&](std::string_view kind, std::string_view what, auto words) {
    const std::string old = before.header(words), now = after.header(words);
    if (old != now) all.push_back({kind, old, now, fmt::format("{} {} became {}", what, old, now)});
  };
  compare_words("version", ".version", [](const module& unit) { return to_string(unit.ptx_version); });
  compare_words("target", ".target",
                [](const module& unit) { return to_string(unit.compiled_for) + (unit.debug ? " (debug)" : ""); });

  std::map<std::string, std::pair<std::string, std::string>> variables;
  for (auto& [name, value] : before.variables()) variables[name].first = std::move(value);
  for (auto& [name, value] : after.variables()) variables[name].second = std::move(value);
  for (const auto& [name, values] : variables) {
    const auto& [old, now] = values;
    if (old == now) continue;
    std::string_view fate = "has another size or value";
    if (old.empty()) fate = "is new";
    if (now.empty()) fate = "is gone";
    all.push_back({"variable", old, now, fmt::format("the variable {} {}", name, fate)});
  }
  return all;
}

std::string summary_of(const difference& found) {
  std::vector<const kernel_diff*> changed;
  for (const kernel_diff& one : found.kernels) {
    if (!one.changes.empty()) changed.push_back(&one);
  }
  std::vector<std::string> parts;
  for (const change& one : found.changes) parts.push_back(one.summary);
  if (changed.empty() && parts.empty()) return "the same code, but for the numbers of registers and labels";
  if (changed.empty() && parts.size() == 1 && found.changes[0].kind == "target")
    return parts[0] + "; the code is the same";
  const std::size_t same = found.kernels.size() - changed.size();
  if (changed.size() == 1) {
    const std::vector<change>& own = changed[0]->changes;
    const std::string first =
        own[0].summary.substr(0, own[0].kind == "signature" ? std::string::npos : own[0].summary.find(": "));
    parts.insert(parts.begin(), join({qualified_name(changed[0]->signature), first}, ": ") +
                                    (own.size() > 1 ? ", and " + counted(std::ssize(own) - 1, "other change") : ""));
  } else if (!changed.empty()) {
    parts.insert(parts.begin(), fmt::format("{} kernels or functions changed", changed.size()));
  }
  if (parts.size() > 3) parts = {parts[0], parts[1], counted(std::ssize(parts) - 2, "more change")};
  if (same > 0)
    parts.push_back(changed.empty() ? "the code that both have is the same" : fmt::format("{} unchanged", same));
  return join(parts, "; ");
}

}  // namespace
}  // namespace lockstep::inspect::ptx

namespace lockstep::inspect {

bool difference::is_same() const {
  return changes.empty() && std::ranges::all_of(kernels, [](const kernel_diff& one) { return one.changes.empty(); });
}

std::string_view to_string(diff_row::state state) {
  switch (state) {
    case diff_row::state::same: return "same";
    case diff_row::state::changed: return "changed";
    case diff_row::state::removed: return "removed";
    case diff_row::state::added: return "added";
    case diff_row::state::moved: return "moved";
  }
  return {};
}

difference diff(const code_file& before, const code_file& after, const explain_options& options) {
  using namespace ptx;
  explain_options of_all = options;
  of_all.most_kernels = SIZE_MAX;
  side old{before, of_all}, now{after, of_all};
  pair_by(old, now, false, [](const entry& one) { return one.signature; });
  pair_by(old, now, true, [](const entry& one) { return qualified_name(one.signature); });
  pair_by(old, now, true,
          [](const entry& one) { return one.code->is_kernel || one.code->is_fragment ? "" : one.signature; });

  difference found{before.name(), after.name(), "", header_changes(old, now), {}};
  const auto kind_of = [](const entry& one) { return one.code->is_kernel ? "kernel" : "function"; };
  for (entry& one : old.entries) {
    if (one.partner == none) {
      found.changes.push_back({"kernel-removed", one.signature, "",
                               fmt::format("the {} {} is gone", kind_of(one), one.signature), 1, one.code->line, 0});
      continue;
    }
    entry& other = now.entries[one.partner];
    one.differs = other.differs =
        !interface_changes(*one.code, *other.code).empty() || !are_same(outline{*one.code}, outline{*other.code});
  }
  old.explain_differing(options);
  now.explain_differing(options);

  for (const entry& one : now.entries) {
    if (one.partner == none) {
      found.changes.push_back({"kernel-added", "", one.signature,
                               fmt::format("a new {}: {}", kind_of(one), one.signature), 1, 0, one.code->line});
    } else if (const entry& other = old.entries[one.partner]; one.differs) {
      found.kernels.push_back(compare({outline{*other.code}, other.explained}, {outline{*one.code}, one.explained}));
    } else {
      found.kernels.emplace_back().signature = one.signature;
    }
  }
  found.summary = summary_of(found);
  return found;
}

}  // namespace lockstep::inspect
