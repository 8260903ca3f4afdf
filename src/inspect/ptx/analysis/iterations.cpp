// How often each loop runs, and how the compiler unrolled it.
#include <algorithm>
#include <bit>
#include <numeric>

#include "inspect/ptx/analysis/analysis.hpp"
#include "inspect/ptx/analysis/integers.hpp"

namespace lockstep::inspect::ptx {
namespace {

constexpr std::int64_t largest = std::int64_t{1} << 48;

bool is_work(const mnemonic& form) {
  const category kind = form.row->kind;
  if (kind == category::memory) return form.in != space::param;
  return kind == category::atomic || kind == category::tensor || kind == category::warp || form.code == op::barrier ||
         (kind == category::arithmetic && form.type.is_float());
}

class iteration_counter {
public:
  iteration_counter(const analysis& facts, int index, std::span<const int> merges)
      : facts_(facts), index_(index), loop_(facts.flow.loops[index]), merges_(merges) {}

  loop_facts count() {
    loop_facts found;
    int exits = 0;
    for (const int b : loop_.exits) {
      const int condition = facts_.condition_of(b);
      const std::vector<int>& next = facts_.flow.blocks[b].successors;
      const bool stays_if = facts_.flow.in_loop(index_, next[0]);
      if (facts_.is_rare[next[stays_if ? 1 : 0]] != 0) continue;
      std::vector<std::pair<int, bool>> tests;
      if (condition != none) tests = tests_in(facts_.values, condition, stays_if, false);
      exits += std::max<int>(static_cast<int>(tests.size()), 1);
      const auto is_passed = [&](int latch) { return facts_.flow.dominates(b, latch); };
      if (facts_.flow.blocks[b].loop != index_ || !std::ranges::all_of(loop_.latches, is_passed)) continue;
      for (const auto& [test, truth] : tests) {
        if (found.most_iterations || (!found.step.terms.empty() && !facts_.sums.most(found.distance))) continue;
        place_test(found, b);
        if (!solve(found, facts_.values[test], truth, found.tests_last))
          found.iterations = simulate(test, truth, found.tests_last);
        if (found.iterations) found.most_iterations = found.iterations;
        if (!found.most_iterations) found.most_iterations = most_shifts(facts_.values[test]);
      }
    }
    found.leaves_early = exits > 1;
    if (found.leaves_early) found.iterations.reset();
    count_copies(found);
    return found;
  }

private:
  /// Says whether the iteration in which the test fails has done its work by then.
  void place_test(loop_facts& found, int exit) const {
    constexpr int work_weight = 100;  // bookkeeping weighs 1
    int before = 0, after = 0;
    for (const int b : loop_.blocks) {
      const block& one = facts_.flow.blocks[b];
      for (int at = one.begin; at < one.end; ++at) {
        const mnemonic& form = *facts_.code.instructions[at].form;
        if (form.code == op::bra || form.code == op::mov) continue;
        const int weight = is_work(form) ? work_weight : 1;
        (b != exit && facts_.flow.dominates(exit, b) ? after : before) += weight;
      }
    }
    found.tested_in = exit;
    found.tests_last = after == 0 || (before >= work_weight && before >= after);
    found.splits_iteration = before >= work_weight && after >= work_weight;
  }

  [[nodiscard]] bool is_invariant(const polynomial& sum) const {
    return !sum.any_atom([&](int atom) {
      const int counted = facts_.sums.loop_of(atom);
      return facts_.flow.encloses(index_, counted != none ? counted : facts_.values[atom].loop);
    });
  }

  /// The most that it can be on any iteration of the loops around this one.
  [[nodiscard]] std::optional<std::int64_t> most_of(polynomial sum) const {
    constexpr std::int64_t small = 1 << 24;
    for (int outer = loop_.parent; outer != none; outer = facts_.flow.loops[outer].parent) {
      const int iteration = facts_.sums.iteration(outer);
      const std::optional<std::int64_t> slope = sum.slope(iteration).as_constant(),
                                        iterations = facts_.loops[outer].most_iterations;
      if (!slope || !iterations || *slope > small || *iterations > small) continue;
      sum = sum.without(iteration) + polynomial::constant(std::max<std::int64_t>(*slope, 0) * (*iterations - 1));
    }
    return facts_.sums.most(sum);
  }

  [[nodiscard]] bool is_special(int atom, std::string_view name) const {
    return atom >= 0 && atom < facts_.values.size() && axis_of(facts_.code, facts_.values[atom], name) != none;
  }

  /// For a counter that is compared with a limit.
  bool solve(loop_facts& found, const value& test, bool truth, bool is_last) const {
    if (test.code != op::setp || !is_evaluable(test)) return false;
    const relation is = test.form->compares;
    const bool is_unequal = is == (truth ? relation::ne : relation::eq);
    if (!is_unequal && (is == relation::eq || is == relation::ne)) return false;
    const bool is_less = (is == relation::lt || is == relation::le) == truth;
    const bool is_strict = is_unequal || (is == relation::lt || is == relation::gt) == truth;

    const int iteration = facts_.sums.iteration(index_);
    polynomial gap =
        facts_.sums.input(test, 0) - facts_.sums.input(test, 1);  // the loop goes on while this is below zero
    if (!gap.has(iteration)) return false;
    if (is_unequal ? gap.slope(iteration).terms.back().factor < 0 : !is_less) gap = gap.times(-1);
    const polynomial step = gap.slope(iteration);
    const polynomial distance =
        polynomial::constant(is_strict ? 0 : 1) - gap.without(iteration) + step.times(is_last ? 1 : 0);
    if (!is_invariant(step) || !is_invariant(distance) || step.terms.back().factor < 0) return false;

    const std::int64_t stride = step.as_constant().value_or(0);
    const std::optional<std::int64_t> length = distance.as_constant();
    if (stride > largest || (length && (*length > largest || *length < -largest))) return false;
    if (length && stride > 0 && is_unequal && (*length < 0 || *length % stride != 0)) return false;  // it wraps around
    const auto iterations = [&](std::int64_t way, std::int64_t by) {
      return std::max<std::int64_t>((way + by - 1) / by, is_last ? 1 : 0);
    };
    if (length && stride > 0) found.iterations = iterations(*length, stride);
    const std::optional<std::int64_t> most = most_of(distance);
    if (most && stride > 0) found.most_iterations = iterations(*most, stride);
    const int factor = step.terms[0].atoms[0];
    if (most && is_special(factor, "%ntid") && step == polynomial::atom(factor))
      found.usual_iterations =
          iterations(*most, axis_of(facts_.code, facts_.values[factor], "%ntid") == 0 ? usual_block : 1);
    found.distance = distance;
    found.step = step;
    found.is_exact = is_unequal || stride == 1;
    found.strides_over_grid =
        std::ranges::any_of(step.terms[0].atoms, [&](int atom) { return is_special(atom, "%nctaid"); });
    return true;
  }

  /// A counter that halves runs out of the bits of its start, and one that doubles out of those of its limit.
  [[nodiscard]] std::optional<std::int64_t> most_shifts(const value& test) const {
    if (test.code != op::setp || !is_evaluable(test)) return std::nullopt;
    for (const int merge : merges_) {
      for (const int next : facts_.values[merge].inputs) {
        const value& step = facts_.values[next];
        if ((step.code != op::shl && step.code != op::shr) || step.inputs[0] != merge) continue;
        const auto is_counter = [&](int id) { return id == merge || id == next; };
        if (std::ranges::none_of(test.inputs, is_counter) || facts_.values.integer(step.inputs[1]).value_or(0) <= 0)
          continue;
        std::uint64_t ones = 1;
        for (const int id : step.code == op::shr ? facts_.values[merge].inputs : test.inputs)
          ones |= is_counter(id) ? 0 : facts_.sums.ones[id];
        return std::min<std::int64_t>(64 - std::countl_zero(ones), test.form->type.bits);
      }
    }
    return std::nullopt;
  }

  using state = std::map<int, std::optional<std::int64_t>>;

  /// `fuel` is how many more operations it may evaluate.
  std::optional<std::int64_t> run(int id, const state& merges, int& fuel) const {
    const value& one = facts_.values[id];
    if (const auto found = merges.find(id); found != merges.end()) return found->second;
    if (one.is == value::kind::constant) return one.number;
    if (--fuel < 0 || !is_evaluable(one)) return std::nullopt;
    std::vector<std::int64_t> inputs;
    for (const int input : one.inputs) {
      const std::optional<std::int64_t> number = run(input, merges, fuel);
      if (!number) return std::nullopt;
      inputs.push_back(*number);
    }
    return evaluate(one, inputs);
  }

  [[nodiscard]] std::optional<std::int64_t> run(int id, const state& merges) const {
    int fuel = 32;
    return run(id, merges, fuel);
  }

  /// For a short loop over constants, such as one that halves its counter.
  [[nodiscard]] std::optional<std::int64_t> simulate(int test, bool truth, bool is_last) const {
    const std::vector<int>& previous = facts_.flow.blocks[loop_.header].predecessors;
    if (previous.size() != 2 || loop_.latches.size() != 1) return std::nullopt;
    const int back = previous[0] == loop_.latches[0] ? 0 : 1;
    state now;
    for (int iteration = 0; iteration <= 64; ++iteration) {
      state next;
      for (const int merge : merges_)
        next[merge] = run(facts_.values[merge].inputs[iteration == 0 ? 1 - back : back], now);
      now = std::move(next);
      const std::optional<std::int64_t> holds = run(test, now);
      if (!holds) break;
      if ((*holds != 0) != truth) return iteration + (is_last ? 1 : 0);
    }
    return std::nullopt;
  }

  /// An unrolled loop has each piece of work as many times as its least counter steps.
  void count_copies(loop_facts& found) const {
    std::uint64_t least = 0;
    for (const int merge : merges_) {
      const auto step = facts_.sums.steps.find(merge);
      if (step == facts_.sums.steps.end() || step->second.terms.empty()) continue;
      least = least == 0 ? step->second.content() : std::min(least, step->second.content());
    }
    std::map<std::tuple<const mnemonic*, int, int>, std::uint64_t> work, rest;
    for (const int b : loop_.blocks) {
      for (int at = facts_.flow.blocks[b].begin; at < facts_.flow.blocks[b].end; ++at) {
        const instruction& one = facts_.code.instructions[at];
        const location place = one.source == none ? location{} : facts_.unit.locations[one.source];
        if (is_work(*one.form)) ++work[{one.form, place.file, place.line}];
        if (one.form->row->kind == category::logic && one.form->code != op::setp)
          ++rest[{one.form, place.file, place.line}];
      }
    }
    std::uint64_t common = 0;
    for (const auto& [piece, count] : work.empty() ? rest : work) common = std::gcd(common, count);
    if (least == 0 || common == 0) return;
    found.copies = std::gcd(least, common);
    if (found.copies == least) found.unrolled = static_cast<int>(least);
  }

  const analysis& facts_;
  int index_;
  const loop& loop_;
  std::span<const int> merges_;
};

/// The iterations that do not fill an unrolled loop are made by a loop just before or after it. That also shows the
/// unrolling of a loop whose counter steps by more than 1.
void find_remainder(analysis& facts, int unrolled) {
  const std::vector<loop>& loops = facts.flow.loops;
  loop_facts& main = facts.loops[unrolled];
  for (const int direction : {-1, 1}) {
    int other = unrolled + direction;
    while (other >= 0 && other < std::ssize(loops) && loops[other].parent > loops[unrolled].parent) other += direction;
    if (other < 0 || other >= std::ssize(loops) || loops[other].parent != loops[unrolled].parent) continue;
    loop_facts& rest = facts.loops[other];
    const std::int64_t factor = rest.most_iterations.value_or(0) + 1;
    const bool fits =
        main.unrolled > 1 ? main.unrolled == factor : !main.iterations && factor > 1 && main.copies % factor == 0;
    if (fits && !rest.iterations && rest.remainder_of == none) {
      main.unrolled = static_cast<int>(factor);
      rest.remainder_of = unrolled;
      return;
    }
  }
}

}  // namespace

void count_iterations(analysis& facts) {
  std::vector<std::vector<int>> merges(facts.flow.loops.size());
  for (int id = 0; id < facts.values.size(); ++id) {
    const value& one = facts.values[id];
    if (one.is == value::kind::merge && facts.flow.is_header(one.block)) merges[one.loop].push_back(id);
  }
  for (int index = 0; index < std::ssize(merges); ++index)
    facts.loops.push_back(iteration_counter{facts, index, merges[index]}.count());
  for (int index = 0; index < std::ssize(merges); ++index) find_remainder(facts, index);
}

}  // namespace lockstep::inspect::ptx
