#include "inspect/ptx/diff/alignment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "inspect/ptx/analysis/values.hpp"
#include "inspect/ptx/explain/phrases.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::ptx {
namespace {

using state = diff_row::state;

/// Of the table of one alignment. Longer functions are cut in two.
constexpr std::size_t most_cells = 4'000'000;

std::size_t mix(std::size_t seed, std::size_t more) { return (seed ^ more) * 0x9E3779B97F4A7C15 + (seed >> 29); }
std::size_t mix(std::size_t seed, std::string_view more) { return mix(seed, std::hash<std::string_view>{}(more)); }

/// Leaves out the numbers that the compiler gives to each function's stack and to the slots of each call.
std::string stable_name(const symbol& named) {
  if (named.is == symbol::kind::parameter) return fmt::format("parameter {}", named.position);
  if (named.is == symbol::kind::result) return fmt::format("result {}", named.position);
  if (named.name.starts_with("__local_depot")) return "the stack";
  if (named.is == symbol::kind::outside && has(named.name, "_param_"))
    return std::string{named.name.substr(named.name.rfind("_param_") + 1)};
  return named.is == symbol::kind::variable && named.name.starts_with("_ZZ") ? short_name(named.name)
                                                                             : demangled(named.name);
}

atom atom_of(const function& code, const operand& leaf, const data_type& type) {
  if (leaf.is_literal()) {
    std::string text =
        literal_text(leaf.is, leaf.number, leaf.is == operand::kind::integer && type.is_float() ? data_type{} : type);
    return {atom::kind::literal,
            has(text, "nan") ? fmt::format("NaN {:#x}", static_cast<std::uint64_t>(leaf.number)) : text};
  }
  const symbol* named = code.symbol_of(leaf);
  if (named == nullptr) return {atom::kind::fixed, "_"};
  const std::string marks = (leaf.negated ? "!" : "") + (leaf.number != 0 ? fmt::format("{:+}", leaf.number) : "");
  const bool is_label =
      named->is == symbol::kind::label || (named->is == symbol::kind::outside && named->name.starts_with("$L"));
  if (is_label || named->is == symbol::kind::reg)
    return {is_label ? atom::kind::label : atom::kind::reg, marks, leaf.index};
  return {atom::kind::fixed, stable_name(*named) + marks};
}

std::vector<atom> atoms_of(const function& code, const instruction& one) {
  std::vector<atom> all;
  for (int index = one.first; index < one.first + one.count; ++index) {
    for (const int leaf : leaves_of(code, index)) {
      all.push_back(atom_of(code, code.operands[leaf], one.form->source_type));
      all.back().is_written = index == one.first && writes_first(code, one);
      const auto table = code.jump_tables.find(all.back().symbol);
      if (table == code.jump_tables.end()) continue;
      for (const int label : table->second) all.push_back({atom::kind::label, "", label});
    }
  }
  if (one.guard != none) all.push_back({atom::kind::reg, one.guard_negated ? "@!" : "@", one.guard});
  return all;
}

class aligner {
public:
  aligner(const outline& a, const outline& b)
      : a_(a), b_(b), in_b_(a.shapes.size(), none), in_a_(b.shapes.size(), none) {
    pair_up({0, static_cast<int>(a.shapes.size())}, {0, static_cast<int>(b.shapes.size())});
    find_moves();
  }

  [[nodiscard]] std::vector<pairing> rows() const {
    std::vector<pairing> all;
    const int a_size = static_cast<int>(in_b_.size()), b_size = static_cast<int>(in_a_.size());
    for (int i = 0, j = 0; i < a_size || j < b_size;) {
      if (i < a_size && (in_b_[i] == none || moved_[i] != 0)) {
        all.push_back({in_b_[i] == none ? state::removed : state::moved, i, none});
        ++i;
      } else if (in_a_[j] == none || moved_[in_a_[j]] != 0) {
        all.push_back({in_a_[j] == none ? state::added : state::moved, none, j});
        ++j;
      } else {
        all.push_back({a_.shapes[i] == b_.shapes[j] && reads_alike(i, j) ? state::same : state::changed, i, j});
        ++i;
        ++j;
      }
    }
    return all;
  }

private:
  struct range {
    int begin, end;

    [[nodiscard]] std::size_t size() const { return end - begin; }
  };

  /// The score of pairing two instructions: highest if they also read the same values, and 0 if they are unrelated.
  [[nodiscard]] int similarity(int i, int j) const {
    if (a_.shapes[i] == b_.shapes[j]) return a_.contexts[i] == b_.contexts[j] ? 12 : 7;
    const mnemonic &a = *a_.code.instructions[i].form, &b = *b_.code.instructions[j].form;
    if (a.text == b.text) return 4;
    if (a.row == b.row) return a.in == b.in ? 2 : 0;
    const bool are_arithmetic = a.row->kind == category::arithmetic && b.row->kind == category::arithmetic;
    return are_arithmetic && a.type.name == b.type.name ? 1 : 0;
  }

  void link(int i, int j) {
    in_b_[i] = j;
    in_a_[j] = i;
  }

  void pair_up(range a, range b) {
    for (; a.size() > 0 && b.size() > 0 && a_.contexts[a.begin] == b_.contexts[b.begin]; ++a.begin, ++b.begin)
      link(a.begin, b.begin);
    while (a.size() > 0 && b.size() > 0 && a_.contexts[a.end - 1] == b_.contexts[b.end - 1]) link(--a.end, --b.end);
    if (a.size() * b.size() <= most_cells) return pair_best(a, b);
    const auto [i, j] = cut_of(a, b);
    pair_up({a.begin, i}, {b.begin, j});
    pair_up({i, a.end}, {j, b.end});
  }

  /// Near both middles, an instruction that each range has just once. Or else the middles.
  [[nodiscard]] std::pair<int, int> cut_of(range a, range b) const {
    constexpr int several = -2;
    const auto places_in = [](const outline& of, range part) {
      std::unordered_map<std::size_t, int> places;
      for (int at = part.begin; at < part.end; ++at) {
        if (const auto [known, is_new] = places.try_emplace(of.contexts[at], at); !is_new) known->second = several;
      }
      return places;
    };
    const auto in_a = places_in(a_, a), in_b = places_in(b_, b);
    const auto off_middle = [](int at, range part) {
      return std::abs((at - part.begin + 0.5) / static_cast<double>(part.size()) - 0.5);
    };
    std::pair best{a.begin + static_cast<int>(a.size() / 2), b.begin + static_cast<int>(b.size() / 2)};
    double least = 0.5;
    for (int i = a.begin + 1; i < a.end; ++i) {
      const auto j = in_b.find(a_.contexts[i]);
      if (j == in_b.end() || j->second == several || in_a.at(a_.contexts[i]) == several) continue;
      if (const double off = off_middle(i, a) + off_middle(j->second, b); off < least) {
        least = off;
        best = {i, j->second};
      }
    }
    return best;
  }

  /// The alignment with the greatest sum of similarities.
  void pair_best(range a, range b) {
    const std::size_t columns = b.size() + 1;
    std::vector<int> table((a.size() + 1) * columns);
    const auto score = [&](int i, int j) -> int& { return table[(i - a.begin) * columns + (j - b.begin)]; };
    for (int i = a.end - 1; i >= a.begin; --i) {
      for (int j = b.end - 1; j >= b.begin; --j)
        score(i, j) = std::max({score(i + 1, j), score(i, j + 1), score(i + 1, j + 1) + similarity(i, j)});
    }
    for (int i = a.begin, j = b.begin; i < a.end && j < b.end;) {
      if (const int gain = similarity(i, j); gain > 0 && score(i, j) == score(i + 1, j + 1) + gain) {
        link(i++, j++);
      } else if (score(i, j) == score(i + 1, j)) {
        ++i;
      } else {
        ++j;
      }
    }
  }

  /// An instruction that has no equal at its place in the alignment may have one elsewhere.
  void find_moves() {
    moved_.assign(in_b_.size(), 0);
    std::multimap<std::size_t, int> spare;
    for (int j = 0; j < std::ssize(in_a_); ++j) {
      if (in_a_[j] == none || a_.shapes[in_a_[j]] != b_.shapes[j]) spare.emplace(b_.contexts[j], j);
    }
    for (int i = 0; i < std::ssize(in_b_); ++i) {
      const auto found = spare.lower_bound(a_.contexts[i]);
      if (found == spare.end() || found->first != a_.contexts[i] ||
          (in_b_[i] != none && a_.shapes[i] == b_.shapes[in_b_[i]]))
        continue;
      if (in_b_[i] != none) in_a_[in_b_[i]] = none;
      if (in_a_[found->second] != none) in_b_[in_a_[found->second]] = none;
      link(i, found->second);
      moved_[i] = 1;
      spare.erase(found);
    }
  }

  /// An operand from an instruction that was added or removed is no change of its own.
  [[nodiscard]] bool reads_alike(int i, int j) const {
    const auto agree = [&](const atom& a, const atom& b) {
      if (a.symbol == none || b.symbol == none || a.is_written) return true;
      if (a_.is_rewritten[a.symbol] != b_.is_rewritten[b.symbol]) return true;
      const auto [from, part] = a_.origins[a.symbol];
      const auto [to, other_part] = b_.origins[b.symbol];
      if (from == none || to == none || in_b_[from] == none || in_a_[to] == none) return true;
      const bool has_moved = a.is == atom::kind::label && (moved_[from] != 0 || moved_[in_a_[to]] != 0);
      return has_moved || (in_b_[from] == to && part == other_part);
    };
    return std::ranges::equal(a_.atoms[i], b_.atoms[j], agree);
  }

  const outline &a_, &b_;
  std::vector<int> in_b_, in_a_;  ///< each instruction's partner
  std::vector<char> moved_;       ///< of `a_`'s
};

}  // namespace

outline::outline(const function& of)
    : code(of), origins(of.symbols.size(), {none, 0}), is_rewritten(of.symbols.size()) {
  const int count = static_cast<int>(code.instructions.size());
  for (int index = 0; index < std::ssize(code.symbols); ++index) {
    const symbol& one = code.symbols[index];
    if (one.is == symbol::kind::label && one.position < count) origins[index].first = one.position;
  }
  for (int at = 0; at < count; ++at) {
    std::size_t shape = mix(0, code.instructions[at].form->text), sources = 0;
    for (int part = 0; const atom& one : atoms.emplace_back(atoms_of(code, code.instructions[at]))) {
      shape = mix(mix(shape, one.text), static_cast<std::size_t>(one.is));
      if (one.is == atom::kind::reg && one.is_written) {
        is_rewritten[one.symbol] = origins[one.symbol].first != none ? 1 : 0;
        if (is_rewritten[one.symbol] == 0) origins[one.symbol] = {at, part};
      }
      const int origin = one.is == atom::kind::reg && !one.is_written ? origins[one.symbol].first : none;
      if (origin != none && origin < at) sources = mix(sources, contexts[origin]);
      ++part;
    }
    shapes.push_back(shape);
    contexts.push_back(mix(shape, sources));
  }
}

bool are_same(const outline& a, const outline& b) {
  if (a.shapes != b.shapes) return false;
  std::vector<int> in_b(a.code.symbols.size(), none), in_a(b.code.symbols.size(), none);
  for (std::size_t at = 0; at < a.atoms.size(); ++at) {
    const auto are_alike = [&](const atom& x, const atom& y) {
      if (x.is != y.is || x.text != y.text) return false;
      if (x.is == atom::kind::label) return a.origins[x.symbol] == b.origins[y.symbol];
      if (x.is != atom::kind::reg) return true;
      if (in_b[x.symbol] == none && in_a[y.symbol] == none) {
        in_b[x.symbol] = y.symbol;
        in_a[y.symbol] = x.symbol;
      }
      return in_b[x.symbol] == y.symbol;
    };
    if (!std::ranges::equal(a.atoms[at], b.atoms[at], are_alike)) return false;
  }
  return true;
}

std::vector<pairing> align(const outline& a, const outline& b) { return aligner{a, b}.rows(); }

}  // namespace lockstep::inspect::ptx
