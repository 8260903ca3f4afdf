// Expands the calls in a function.
#include <algorithm>
#include <numeric>
#include <utility>

#include "inspect/ptx/analysis/analysis.hpp"

namespace lockstep::inspect::ptx {
namespace {

/// In operands, symbols and instructions. A module may have thousands of functions, each of which is explained too.
constexpr std::size_t largest_kernel = 400'000, largest_function = 10'000, deepest = 24;

class expander {
public:
  expander(module& in, const function& kernel) : module_(in), result_(kernel), open_{&kernel} {
    result_.instructions.clear();
    std::vector<int> same(kernel.symbols.size());
    std::iota(same.begin(), same.end(), 0);
    copy_body(kernel, same, 0, none, none);
  }

  std::optional<function> take() { return expanded_ ? std::optional{std::move(result_)} : std::nullopt; }

private:
  [[nodiscard]] int here() const { return static_cast<int>(result_.instructions.size()); }

  /// `symbols` renames those of `body`, whose operands begin at `first_operand`. A return leads to `after`.
  void copy_body(const function& body, const std::vector<int>& symbols, int first_operand, int after, int called_at) {
    std::vector<int> positions;
    std::map<int, int> locations;
    for (instruction one : body.instructions) {
      positions.push_back(here());
      one.first += first_operand;
      if (one.guard != none) one.guard = symbols[one.guard];
      if (called_at != none) one.source = inlined(one.source, called_at, body.name, locations);
      if (one.form->code == op::ret && after != none) make_branch(one, after);
      if (one.form->code != op::call || !expand(one)) result_.instructions.push_back(one);
    }
    positions.push_back(here());
    for (std::size_t at = 0; at < symbols.size(); ++at) {
      const symbol& old = body.symbols[at];
      if (old.is == symbol::kind::label && old.position != none) {
        result_.symbols[symbols[at]].position = positions[old.position];
      }
    }
  }

  int inlined(int source, int called_at, std::string_view name, std::map<int, int>& known) {
    if (source == none) return called_at;
    if (const auto found = known.find(source); found != known.end()) return found->second;
    std::vector<location> chain;
    for (int at = source; at != none; at = module_.locations[at].inlined_at) chain.push_back(module_.locations[at]);
    chain.back().routine = name;
    for (; !chain.empty(); chain.pop_back()) {
      chain.back().inlined_at = std::exchange(called_at, static_cast<int>(module_.locations.size()));
      module_.locations.push_back(chain.back());
    }
    known[source] = called_at;
    return called_at;
  }

  void make_branch(instruction& one, int label) {
    static const mnemonic branch = decode("bra.uni");
    one.form = &branch;
    one.first = static_cast<int>(result_.operands.size());
    one.count = 1;
    result_.operands.push_back({.index = label, .is = operand::kind::name});
  }

  /// Makes the callee's parameters or results the caller's variables.
  bool bind(const function& callee, const std::vector<int>& formal, std::span<const operand> actual,
            std::vector<int>& symbols) const {
    if (formal.size() != actual.size()) return false;
    for (std::size_t at = 0; at < formal.size(); ++at) {
      const symbol* given = result_.symbol_of(actual[at]);
      if (given == nullptr || given->in != callee.symbols[formal[at]].in) return false;
      symbols[formal[at]] = actual[at].index;
    }
    return true;
  }

  bool expand(const instruction& call) {
    const call_site site = call_of(result_, call);
    if (site.callee == nullptr || call.guard != none || is_slow_path(site.callee->name)) return false;
    const function* callee = module_.find(site.callee->name);
    if (callee == nullptr || open_.size() > deepest || std::ranges::count(open_, callee) > 0) return false;
    const std::size_t size = result_.operands.size() + callee->operands.size() + result_.symbols.size() + here();
    if (size > (result_.is_kernel ? largest_kernel : largest_function)) return false;

    std::vector<int> symbols(callee->symbols.size(), none);
    if (!bind(*callee, callee->parameters, site.arguments, symbols)) return false;
    if (!bind(*callee, callee->results, site.results, symbols)) return false;
    for (std::size_t at = 0; at < symbols.size(); ++at) {
      if (symbols[at] == none) symbols[at] = add(callee->symbols[at]);
    }
    const int first_operand = static_cast<int>(result_.operands.size());
    for (operand one : callee->operands) {
      one.index = one.is == operand::kind::name ? symbols[one.index] : one.index + first_operand;
      result_.operands.push_back(one);
    }
    for (const auto& [table, labels] : callee->jump_tables) {
      for (const int label : labels) result_.jump_tables[symbols[table]].push_back(symbols[label]);
    }

    const int after = add({.name = "the end of the call", .is = symbol::kind::label});
    open_.push_back(callee);
    copy_body(*callee, symbols, first_operand, after, call.source);
    open_.pop_back();
    result_.symbols[after].position = here();
    expanded_ = true;
    return true;
  }

  int add(const symbol& one) {
    result_.symbols.push_back(one);
    return static_cast<int>(result_.symbols.size()) - 1;
  }

  module& module_;
  function result_;
  std::vector<const function*> open_;
  bool expanded_ = false;
};

}  // namespace

bool is_slow_path(std::string_view name) { return name.starts_with("__internal_trig_reduction_slowpath"); }

std::optional<function> inline_calls(module& in, const function& kernel) {
  const auto is_call = [](const instruction& one) { return one.form->code == op::call; };
  if (std::ranges::none_of(kernel.instructions, is_call)) return std::nullopt;
  return expander{in, kernel}.take();
}

}  // namespace lockstep::inspect::ptx
