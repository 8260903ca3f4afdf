#include "passes/loops/invariants.hpp"

#include "ir/graph/rewriter.hpp"
#include "passes/loops/cell_lists.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

constexpr std::size_t fault_cell_operand = 2;

/// Whether each node has the same value in every iteration.
std::vector<bool> find_invariants(const ir::loop& loop) {
  const ir::graph& body = loop.body;
  std::vector<bool> invariant(body.size());
  const auto is_invariant = [&](const operand& each) -> bool {
    if (each.from == source::scalar) return !loop.scalars[each.id].changes();
    if (each.view.moves()) return false;
    return each.from == source::node ? invariant[each.id] : each.from == source::index || each.id >= loop.state;
  };
  for (int id = 0; id < body.size(); ++id) {
    const op code = body.nodes[id].code;
    const std::span<const operand> in = body.operands_of(id);
    invariant[id] = (is_elementwise(code) || is_reduction(code)) &&
                    std::ranges::all_of(code == op::check ? in.first(fault_cell_operand) : in, is_invariant);
  }
  return invariant;
}

/// The invariant reductions, gathers and checks, and what follows from them without growing larger.
std::vector<bool> find_costly(const ir::graph& body, const std::vector<bool>& invariant) {
  std::vector<bool> costly(body.size());
  for (int id = 0; id < body.size(); ++id) {
    const ir::node& node = body.nodes[id];
    const auto is_as_large = [&](const operand& each) {
      return each.from == source::node && costly[each.id] && body.nodes[each.id].shape->size >= node.shape->size;
    };
    costly[id] = invariant[id] && (is_reduction(node.code) || node.code == op::gather || node.code == op::check ||
                                   std::ranges::any_of(body.operands_of(id), is_as_large));
  }
  return costly;
}

/// Writes invariant nodes of a body into the graph around the loop.
class invariant_writer {
public:
  invariant_writer(loop_site& site, const ir::loop& loop, std::span<const int> nodes)
      : site_(site), loop_(loop), body_(loop.body), outside_(body_, site.graph()), scalars_(site.draft({}).scalars) {
    for (int k = 0; const operand& each : site.arrays()) outside_.replace(k++, each);
    for (const int id : nodes) wanted_.push_back(body_.whole(source::node, id));
    needed_ = body_.needed_for(wanted_, body_.size());
  }

  /// A check's value is its condition, so a first copy finds the conditions. The second takes them from the loops of
  /// checks, which are then needed for as long as the values are.
  std::vector<operand> write() && {
    copy_nodes();
    std::map<std::string, std::vector<int>> checks;  // by their shapes
    for (int id = 0; id < body_.size(); ++id)
      if (needed_[id] && is_repeated_check(id)) checks[to_string(body_.nodes[id].shape->shape)].push_back(id);
    for (const auto& [extents, alike] : checks) append_checks(alike);
    if (!checks.empty()) copy_nodes();
    for (operand& each : wanted_) each = outside_(each);
    return std::move(wanted_);
  }

private:
  [[nodiscard]] bool is_repeated_check(int id) const {
    return body_.nodes[id].code == op::check && loop_.scalars[body_.operands_of(id)[fault_cell_operand].id].changes();
  }

  void copy_nodes() {
    for (int id = 0; id < body_.size(); ++id) {
      if (!needed_[id] || checked_.contains(id)) continue;
      std::vector<operand> in;
      for (const operand& each : body_.operands_of(id))
        in.push_back(each.from == source::scalar ? scalars_[each.id] : outside_(each));
      if (is_repeated_check(id))
        outside_.replace(body_.place_of(id), site_.graph().compute(op::cast, body_.nodes[id].value(), {in.data(), 1}));
      else
        outside_.copy(id, in);
    }
  }

  /// Each condition is a variable, which its check hands on.
  void append_checks(const std::vector<int>& checks) {
    ir::graph body;
    std::vector<operand> arrays;
    for (const int id : checks) {
      body.add_input(body_.nodes[id].value());
      arrays.push_back(outside_(body_.whole(source::node, id)));
    }
    for (int k = 0; const int id : checks) {
      std::vector<operand> in{body_.operands_of(id).begin(), body_.operands_of(id).end()};
      in[0] = body.whole(source::input, k++);
      if (operand& witness = in[1]; witness.is_array()) {
        arrays.push_back(outside_(body_.whole(witness.from, witness.id)));
        witness.id = body.add_input(body_.value_of(witness));
        witness.from = source::input;
      }
      body.outputs.push_back(body.whole(source::node, body.append(body_, id, in)));
    }
    const std::shared_ptr<const ir::loop> loop = site_.seal(site_.draft(with_body(loop_, std::move(body))));
    const std::vector<operand> results = site_.append(loop, arrays, scalars_, 0, site_.iterations());
    for (std::size_t k = 0; k < checks.size(); ++k) {
      outside_.replace(body_.place_of(checks[k]), results[k]);
      checked_.insert(checks[k]);
    }
  }

  loop_site& site_;
  const ir::loop& loop_;
  const ir::graph& body_;
  ir::rewriter outside_;
  std::vector<operand> scalars_, wanted_;
  std::vector<bool> needed_;
  std::set<int> checked_;
};

std::vector<operand> replace_by_hoisted(loop_site& site) {
  const ir::loop& loop = site.loop();
  if (std::ranges::none_of(loop.body.nodes, ir::is_reduction, &ir::node::code) || !site.is_fixed()) return {};
  const hoisted_loop hoisted = without_invariants(loop);
  std::vector<int> variables(loop.state);
  std::iota(variables.begin(), variables.end(), 0);
  const loop_draft draft = site.draft(loop_of(hoisted.loop, variables));
  const auto reductions_in = [](const ir::loop& each) {
    return std::ranges::count_if(each.body.nodes, ir::is_reduction, &ir::node::code);
  };
  if (hoisted.nodes.empty() || reductions_in(draft.loop) == reductions_in(loop)) {
    site.decline("its reductions change from iteration to iteration");
    return {};
  }
  std::vector<operand> arrays = site.arrays();
  std::ranges::copy(append_invariants(site, loop, hoisted.nodes), std::back_inserter(arrays));
  return site.append(site.seal(draft), arrays, draft.scalars, 0, site.iterations());
}

}  // namespace

hoisted_loop without_invariants(const ir::loop& loop) {
  const std::vector<bool> invariant = find_invariants(loop), costly = find_costly(loop.body, invariant);
  hoisted_loop made{loop, {}};
  made.loop.logs.clear();
  ir::graph& body = made.loop.body;
  std::vector<bool> is_read(body.size());
  for (const operand& each : body.outputs)
    if (each.from == source::node) is_read[each.id] = true;
  for (int id = body.size() - 1; id >= 0; --id) {
    const ir::node& node = body.nodes[id];
    for (int k = 0; k < node.count && is_read[id]; ++k) {
      operand& each = body.operands[node.first + k];
      if (each.from != source::node) continue;
      const bool is_offsets = k == 1 && (node.code == op::gather || is_scatter(body, id));
      if (!costly[each.id] && !(is_offsets && invariant[each.id])) {
        is_read[each.id] = true;
        continue;
      }
      const auto known = std::ranges::find(made.nodes, each.id) - made.nodes.begin();
      if (known == std::ssize(made.nodes)) {
        made.nodes.push_back(each.id);
        body.add_input(body.value_of(each));
      }
      each.from = source::input;
      each.id = static_cast<int>(std::ssize(loop.body.inputs) + known);
    }
  }
  return made;
}

std::vector<operand> append_invariants(loop_site& site, const ir::loop& loop, std::span<const int> nodes) {
  return invariant_writer{site, loop, nodes}.write();
}

bool hoist_invariants(computation& work, const pass_context& context) {
  return replace_loops(work, context, replace_by_hoisted);
}

}  // namespace lockstep::compiler
