#include "inspect/ptx/analysis/values.hpp"

#include <algorithm>
#include <tuple>

namespace lockstep::inspect::ptx {
namespace {

using kind = value::kind;

void add_leaves(const function& code, int index, std::vector<int>& leaves) {
  const operand& whole = code.operands[index];
  if (whole.is_leaf()) leaves.push_back(index);
  for (int part = 0; part < whole.parts; ++part) add_leaves(code, whole.index + part, leaves);
}

/// The variables are the registers, by their symbols' indices, and after them the slots of calls' parameters.
class builder {
public:
  builder(value_graph& graph, const function& code, const flow_graph& flow)
      : graph_(graph), code_(code), flow_(flow), merges_(flow.blocks.size()) {
    graph.read.assign(code.operands.size(), none);
    graph.written = graph.read;
    graph.guards.assign(code.instructions.size(), none);
    place_merges();
    rename();
  }

private:
  /// The variable for element `part` of an `ld.param` or `st.param` that passes a value to or from a call.
  int slot_of(const instruction& one, int part) {
    if (one.form->in != space::param || (one.form->code != op::ld && one.form->code != op::st)) return none;
    const std::span place = code_.parts_of(code_.operands_of(one)[one.form->code == op::ld ? 1 : 0]);
    const symbol* named = place.size() == 1 ? code_.symbol_of(place[0]) : nullptr;
    if (named == nullptr || (named->is != symbol::kind::variable && named->is != symbol::kind::result)) return none;
    const int bytes = one.form->type.bytes();
    const std::tuple key{place[0].index, static_cast<std::uint64_t>(place[0].number) + std::uint64_t(part) * bytes,
                         bytes};
    return slots_.try_emplace(key, static_cast<int>(code_.symbols.size() + slots_.size())).first->second;
  }

  /// The variable that each result goes to; `none` for `_`.
  std::vector<int> targets_of(const instruction& one) {
    std::vector<int> targets;
    if (one.form->code == op::st && slot_of(one, 0) != none) {
      for (int part = 0; part < one.form->vector; ++part) targets.push_back(slot_of(one, part));
    } else if (writes_first(code_, one)) {
      for (const int leaf : leaves_of(code_, one.first)) {
        const symbol* named = code_.symbol_of(code_.operands[leaf]);
        targets.push_back(named != nullptr && named->in == space::reg ? code_.operands[leaf].index : none);
      }
    }
    return targets;
  }

  [[nodiscard]] std::vector<std::vector<int>> dominance_frontiers() const {
    std::vector<std::vector<int>> frontiers(flow_.blocks.size());
    for (const int b : flow_.order) {
      for (int from : flow_.blocks[b].predecessors) {
        for (; from != flow_.blocks[b].dominator; from = flow_.blocks[from].dominator) {
          if (!frontiers[from].empty() && frontiers[from].back() == b) break;
          frontiers[from].push_back(b);
        }
      }
    }
    return frontiers;
  }

  /// Most registers are written once, before all their reads, and need no merge.
  void place_merges() {
    std::vector<std::vector<int>> writers(code_.symbols.size());
    std::vector<char> read_first(code_.symbols.size());
    for (const int b : flow_.order) {
      for (int at = flow_.blocks[b].begin; at < flow_.blocks[b].end; ++at) {
        const instruction& one = code_.instructions[at];
        for (const operand& source : code_.operands_of(one).subspan(writes_first(code_, one) ? 1 : 0)) {
          const operand& name = source.is == operand::kind::address ? code_.parts_of(source)[0] : source;
          if (name.is == operand::kind::name && writers[name.index].empty()) read_first[name.index] = 1;
        }
        const std::vector<int> targets = targets_of(one);
        writers.resize(code_.symbols.size() + slots_.size());
        for (const int variable : targets) {
          if (variable != none) writers[variable].push_back(b);
        }
      }
    }
    current_.assign(writers.size(), none);
    is_single_.assign(writers.size(), 0);
    read_first.resize(writers.size());

    const std::vector<std::vector<int>> frontiers = dominance_frontiers();
    for (int variable = 0; variable < std::ssize(writers); ++variable) {
      std::vector<int>& open = writers[variable];
      is_single_[variable] = open.size() == 1 && read_first[variable] == 0 ? 1 : 0;
      while (is_single_[variable] == 0 && !open.empty()) {
        const int b = open.back();
        open.pop_back();
        for (const int join_block : frontiers[b]) {
          if (!merges_[join_block].empty() && merges_[join_block].back().first == variable) continue;
          merges_[join_block].emplace_back(variable, none);
          open.push_back(join_block);
        }
      }
    }
  }

  void rename() {
    std::vector<int> order = flow_.order;
    std::ranges::sort(order, {}, [&](int b) { return flow_.blocks[b].entered; });
    std::vector<std::pair<int, std::size_t>> path;             // each dominator, and where its writes begin in `undo_`
    std::vector<std::tuple<int, int, int, int>> merge_inputs;  // block, merge, predecessor, value
    for (const int b : order) {
      for (; !path.empty() && !flow_.dominates(path.back().first, b); path.pop_back()) {
        while (undo_.size() > path.back().second) {
          const auto [variable, before] = undo_.back();
          current_[variable] = before;
          undo_.pop_back();
        }
      }
      path.emplace_back(b, undo_.size());
      block_ = b;
      for (auto& [variable, merged] : merges_[b]) {
        merged = add({.is = kind::merge, .block = b, .loop = flow_.blocks[b].loop, .symbol = register_of(variable)});
        graph_.values[merged].inputs.resize(flow_.blocks[b].predecessors.size());
        assign(variable, merged);
      }
      for (int at = flow_.blocks[b].begin; at < flow_.blocks[b].end; ++at) interpret(at);
      for (const int next : flow_.blocks[b].successors) {
        const std::vector<int>& previous = flow_.blocks[next].predecessors;
        const int which = static_cast<int>(std::ranges::find(previous, b) - previous.begin());
        block_ = next;
        for (int m = 0; m < std::ssize(merges_[next]); ++m) {
          merge_inputs.emplace_back(next, m, which, read_variable(merges_[next][m].first));
        }
      }
    }
    for (const auto& [b, m, which, input] : merge_inputs) graph_.values[merges_[b][m].second].inputs[which] = input;
  }

  [[nodiscard]] int register_of(int variable) const { return variable < std::ssize(code_.symbols) ? variable : none; }

  int add(value made) {
    for (const int input : made.inputs) made.loop = std::max(made.loop, graph_[input].loop);
    graph_.values.push_back(std::move(made));
    return graph_.size() - 1;
  }

  /// Makes each leaf, and each value after a loop, once.
  int intern(const value& made, int key) {
    const auto [found, is_new] = interned_.try_emplace({made.is, key, made.number}, graph_.size());
    if (is_new) graph_.values.push_back(made);
    return found->second;
  }

  void assign(int variable, int id) {
    if (is_single_[variable] == 0) undo_.emplace_back(variable, current_[variable]);
    current_[variable] = id;
  }

  int read_variable(int variable) {
    const int id = variable < std::ssize(current_) ? current_[variable] : none;
    if (id == none) {
      const symbol* named = register_of(variable) == none ? nullptr : &code_.symbols[variable];
      const bool is_parameter = named != nullptr && named->is == symbol::kind::parameter;
      const kind is = is_parameter ? kind::parameter : kind::unknown;
      return intern({.is = is, .is_returned = named == nullptr, .symbol = register_of(variable)}, variable);
    }
    int left = graph_[id].loop;
    if (flow_.in_loop(left, block_)) return id;
    while (!flow_.in_loop(flow_.loops[left].parent, block_)) left = flow_.loops[left].parent;
    const int outer = flow_.loops[left].parent;
    return intern(
        {.is = kind::after_loop, .loop = outer, .symbol = register_of(variable), .number = left, .inputs = {id}}, id);
  }

  int read_symbol(int index) {
    const symbol& named = code_.symbols[index];
    if (named.in == space::reg) return read_variable(index);
    if (named.is == symbol::kind::outside && code_.is_fragment) return intern({.symbol = index}, index);
    const int first = first_with_name_.try_emplace(named.name, index).first->second;  // an expanded call has its own
    const bool is_special = named.is == symbol::kind::special;
    const int key = is_special || named.in != space::local ? first : index;
    return intern({.is = is_special ? kind::special : kind::address, .symbol = key}, key);
  }

  int negate(int id) { return add({.is = kind::negation, .inputs = {id}}); }

  int read_leaf(const operand& leaf) {
    if (leaf.is == operand::kind::sink) return intern({}, none);
    if (leaf.is_literal()) {
      return intern({.is = kind::constant, .literal = leaf.is, .number = leaf.number}, static_cast<int>(leaf.is));
    }
    int id = read_symbol(leaf.index);
    if (leaf.number != 0) id = add({.is = kind::offset, .number = leaf.number, .inputs = {id}});
    return leaf.negated ? negate(id) : id;
  }

  /// Says whether all were scalars.
  bool read_sources(const instruction& one, std::vector<int>& inputs) {
    bool are_scalar = true;
    for (int index = one.first + (writes_first(code_, one) ? 1 : 0); index < one.first + one.count; ++index) {
      const std::vector<int> leaves = leaves_of(code_, index);
      for (const int leaf : leaves) {
        graph_.read[leaf] = read_leaf(code_.operands[leaf]);
        inputs.push_back(graph_.read[leaf]);
      }
      if (leaves.size() == 1) graph_.read[index] = inputs.back();
      are_scalar = are_scalar && leaves.size() == 1;
    }
    return are_scalar;
  }

  /// What element `part` of a load holds, if it reads a known place among the function's own parameters.
  int parameter_at(const instruction& one, int address, int part) {
    auto offset = static_cast<std::uint64_t>(part) * one.form->type.bytes();
    for (int steps = 0; steps < 8; ++steps, address = graph_[address].inputs[0]) {
      const value& step = graph_[address];
      const std::optional<std::int64_t> added = step.code == op::add ? graph_.integer(step.inputs[1]) : std::nullopt;
      if (step.is != kind::offset && !added) break;
      offset += added.value_or(step.number);
    }
    const int base = graph_[address].symbol;
    if (graph_[address].is != kind::address && graph_[address].is != kind::unknown) return none;
    if (base == none ||
        (code_.symbols[base].is != symbol::kind::parameter && code_.symbols[base].is != symbol::kind::outside))
      return none;
    const int symbol_and_size = base * 32 + one.form->type.bytes();  // no type has as many as 32 bytes
    return intern(
        {.is = kind::parameter, .form = one.form, .symbol = base, .number = static_cast<std::int64_t>(offset)},
        symbol_and_size);
  }

  /// The value that an instruction merely passes on, or `none`.
  int copied(const instruction& one, const std::vector<int>& inputs, int part, bool is_plain) {
    const op code = one.form->code;
    if (code == op::mov && is_plain) return inputs[0];
    if (code == op::st) return part + 1 < std::ssize(inputs) ? inputs[part + 1] : none;
    if (code != op::ld || one.form->in != space::param || inputs.empty()) return none;
    const int slot = slot_of(one, part);
    return slot != none ? read_variable(slot) : parameter_at(one, inputs[0], part);
  }

  void interpret(int at) {
    const instruction& one = code_.instructions[at];
    int guard = one.guard == none ? none : read_symbol(one.guard);
    if (one.guard_negated) guard = negate(guard);
    graph_.guards[at] = guard;

    std::vector<int> inputs;
    const bool are_scalar = read_sources(one, inputs);
    const std::vector<int> targets = targets_of(one);
    const bool is_plain = are_scalar && targets.size() == 1 && std::ssize(inputs) == one.count - 1;
    const bool is_computed = one.form->row->writes == outcome::computed;
    const std::vector<int> leaves = writes_first(code_, one) ? leaves_of(code_, one.first) : std::vector<int>{};
    for (int part = 0; part < std::ssize(targets); ++part) {
      const int variable = targets[part];
      if (variable == none) continue;
      int id = copied(one, inputs, part, is_plain);
      if (id == none) {
        id = add({.is = kind::result,
                  .code = is_plain ? one.form->code : op::other,
                  .form = one.form,
                  .at = at,
                  .block = block_,
                  .loop = is_computed ? none : flow_.blocks[block_].loop,
                  .symbol = register_of(variable),
                  .number = part,
                  .inputs = inputs});
      } else if (graph_[id].is_returned) {
        graph_.values[id].symbol = register_of(variable);
      }
      if (!leaves.empty()) graph_.written[leaves[part]] = id;
      if (guard != none && (current_[variable] != none || is_single_[variable] == 0)) {
        id = add({.is = kind::choice, .symbol = register_of(variable), .inputs = {guard, id, read_variable(variable)}});
      }
      assign(variable, id);
    }
  }

  value_graph& graph_;
  const function& code_;
  const flow_graph& flow_;
  std::map<std::tuple<int, std::uint64_t, int>, int> slots_;  ///< by symbol, offset and size
  std::map<std::tuple<kind, int, std::int64_t>, int> interned_;
  std::map<std::string_view, int> first_with_name_;
  std::vector<std::vector<std::pair<int, int>>> merges_;  ///< for each block: variable and value
  std::vector<int> current_;
  std::vector<char> is_single_;
  std::vector<std::pair<int, int>> undo_;
  int block_ = 0;
};

}  // namespace

value_graph::value_graph(const function& code, const flow_graph& flow) { builder{*this, code, flow}; }

std::optional<std::int64_t> value_graph::integer(int id) const {
  const value& one = values[id];
  return one.is == kind::constant && one.literal == operand::kind::integer ? std::optional{one.number} : std::nullopt;
}

bool writes_first(const function& code, const instruction& one) {
  if (one.count == 0 || one.form->row->writes == outcome::nothing) return false;
  const operand::kind first = code.operands[one.first].is;
  return one.form->code == op::call ? first == operand::kind::list : first != operand::kind::address;
}

std::vector<int> leaves_of(const function& code, int operand) {
  std::vector<int> leaves;
  add_leaves(code, operand, leaves);
  return leaves;
}

}  // namespace lockstep::inspect::ptx
