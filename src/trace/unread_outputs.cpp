#include "trace/unread_outputs.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::arrays {
namespace {

using ir::operand;
using ir::source;

/// Storing a smaller array costs less than the kernels that do without it take to compile.
constexpr std::size_t least_bytes = 64 << 10;
constexpr int drops_before_deferring = 2;
/// Leaving out the store in this many steps saves as much as it costs to compute one step twice.
constexpr int drops_that_repay_a_read = 12;
constexpr int most_penalty = 1 << 12;
constexpr std::size_t most_steps = 256;

/// Nothing if keeping the inputs of these nodes would cost more than storing them.
unread_outputs::deferral defer_if_cheaper(const std::vector<int>& nodes, const ir::graph& step,
                                          const compiler::values& inputs) {
  std::vector<operand> roots;
  std::size_t saved = 0, kept = 0;
  for (const int id : nodes) {
    roots.push_back(step.whole(source::node, id));
    saved += step.nodes[id].value().bytes();
  }
  const std::vector<bool> needed = step.needed_for(roots, step.size());
  std::vector<bool> kept_inputs(inputs.size());
  for (int id = 0; id < step.size(); ++id)
    for (const operand& each : step.operands_of(id))
      if (needed[id] && each.from == source::input) kept_inputs[each.id] = true;

  // The step could have overwritten or freed these.
  const auto is_kept_for_nothing_else = [&](int input) { return kept_inputs[input] && inputs[input].use_count() == 1; };
  for (int k = 0; k < std::ssize(inputs); ++k) kept += is_kept_for_nothing_else(k) ? step.inputs[k].bytes() : 0;
  if (kept > saved + saved / 4) return {};  // an interior is a little smaller than its grid
  for (int id = 0; id < step.size(); ++id) {
    if (!step.updates_first_operand(id)) continue;
    const operand& target = step.operands_of(id)[0];
    const bool would_copy =
        step.nodes[id].code != ir::op::write || 2 * target.view.layout->size < step.value_of(target).shape->size;
    if (would_copy && target.from == source::input && is_kept_for_nothing_else(target.id)) return {};
  }
  return {nodes, std::move(kept_inputs)};
}

}  // namespace

const unread_outputs::deferral& unread_outputs::choose(const std::string& key, const ir::graph& step, int read,
                                                       const compiler::values& inputs) {
  static const deferral nothing;
  count_drops();
  chosen_ = nullptr;
  const auto is_large = [&](const operand& each) {
    return each.id != read && step.value_of(each).bytes() >= least_bytes;
  };
  // An explicit loop may take too long to do twice.
  if (!step.loops.empty() || std::ranges::none_of(step.outputs, is_large)) return nothing;

  if (steps_.size() > most_steps) {
    steps_.clear();
    deferring_ = nullptr;
  }
  const auto [entry, is_new] = steps_.try_emplace(key);
  chosen_ = &entry->second;
  for (const operand& each : step.outputs)
    if (is_new && is_large(each)) chosen_->candidates.push_back({each.id});

  std::vector<int> unread;
  for (const candidate& each : chosen_->candidates)
    if (each.drops >= drops_before_deferring) unread.push_back(each.id);
  if (unread != chosen_->unread) {
    chosen_->deferred = unread.empty() ? deferral{} : defer_if_cheaper(unread, step, inputs);
    chosen_->unread = std::move(unread);
  }
  return chosen_->deferred;
}

void unread_outputs::watch(std::span<const operand> outputs, const compiler::values& results) {
  watched_ = chosen_;
  if (watched_ == nullptr) return;
  if (!watched_->deferred.nodes.empty()) deferring_ = watched_;
  for (candidate& each : watched_->candidates) {
    const auto stored = std::ranges::find(outputs, each.id, &operand::id);
    each.latest = stored != outputs.end() ? results[stored - outputs.begin()] : nullptr;
  }
}

/// An array that the next step reads is among the tape's inputs, and so is still there.
void unread_outputs::count_drops() {
  known_step* const before = std::exchange(watched_, nullptr);
  if (before == nullptr) return;
  for (candidate& each : before->candidates)
    each.drops = each.latest.expired() ? std::min(each.drops + 1, drops_that_repay_a_read) : std::min(each.drops, 0);
}

void unread_outputs::note_read(int id) {
  if (deferring_ == nullptr) return;
  const std::vector<int>& deferred = deferring_->deferred.nodes;
  const int penalty = std::min(4 * deferring_->penalty, most_penalty);
  for (candidate& each : deferring_->candidates) {
    if (id >= 0 ? each.id != id : std::ranges::count(deferred, each.id) == 0) continue;
    const bool was_repaid = each.drops >= drops_that_repay_a_read;
    each.drops = was_repaid ? 0 : -penalty;
    if (!was_repaid) deferring_->penalty = penalty;
  }
}

}  // namespace lockstep::arrays
