#include "passes/loops/probes.hpp"

#include "ir/graph/rewriter.hpp"
#include "passes/loops/loop_site.hpp"
#include "passes/loops/loop_space.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

class part_copier {
public:
  explicit part_copier(const ir::loop& loop) : loop_(loop), body_(loop.body), sliced_(sliced_state(loop)) {}

  std::optional<rewritten_loop> run() && {
    for (int id = 0; id < body_.size(); ++id) {
      if (!is_elementwise(body_.nodes[id].code) && sliced_[body_.place_of(id)] < 0) return std::nullopt;
      for (const operand& each : body_.operands_of(id))
        if (is_small_part(each)) want(each);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (std::size_t k = 0; k < parts_.size(); ++k)
      if (parts_.size() > 4 * sliced_.size() || !want_sources(parts_[k].of)) return std::nullopt;
    if (parts_.empty()) return std::nullopt;

    std::vector<state_part> starts = whole_state(loop_);
    copy_.inputs.assign(body_.inputs.begin(), body_.inputs.begin() + loop_.state);
    for (part& each : parts_) {
      if (each.of.from != source::input) continue;
      starts.push_back({each.of.id, each.of.view});
      each.copy = copy_.whole(source::input, copy_.add_input({each.of.type, each.of.view.layout->dense}));
    }
    for (int k = loop_.state; k < std::ssize(body_.inputs); ++k)
      renamed_.replace(k, copy_.whole(source::input, copy_.add_input(body_.inputs[k])));

    std::vector<int> checks;
    for (int id = 0; id < body_.size(); ++id) {
      append(id);
      if (body_.nodes[id].code == op::check) checks.push_back(copy_.size() - 1);
    }
    renamed_.add_outputs(body_.outputs);
    for (const state_part& each : std::span{starts}.subspan(loop_.state))
      copy_.outputs.push_back(copy_of(next_value(each.state, each.view)));

    // All of a check is made, whatever part of it is read.
    const std::vector<bool> needed = copy_.needed_for(copy_.outputs, copy_.size());
    if (!std::ranges::all_of(checks, [&](int id) { return needed[id]; })) return std::nullopt;
    return rewritten_loop{with_body(loop_, std::move(copy_)), std::move(starts)};
  }

private:
  struct part {
    operand of, copy;
  };

  [[nodiscard]] bool changes(const operand& each) const {
    return each.is_array() && (each.from == source::node || each.id < loop_.state);
  }

  [[nodiscard]] bool is_small_part(const operand& each) const {
    return changes(each) && sliced_[body_.place_of(each)] < 0 && !each.view.moves() &&
           8 * each.view.layout->size <= body_.value_of(each).shape->size;
  }

  [[nodiscard]] auto find(const operand& each) const {
    return std::ranges::find_if(parts_, [&](const part& known) {
      return known.of.from == each.from && known.of.id == each.id && known.of.view == each.view;
    });
  }

  void want(const operand& each) {
    if (find(each) == parts_.end()) parts_.push_back({each, {}});
  }

  [[nodiscard]] operand copy_of(const operand& each) const { return find(each)->copy; }

  [[nodiscard]] operand next_value(int state, const ir::view& view) const {
    operand next = body_.outputs[state];
    next.view = view;
    return next;
  }

  bool want_sources(const operand of) {
    if (sliced_[body_.place_of(of)] >= 0 || of.view.moves()) return false;
    if (of.from == source::input) {
      want(next_value(of.id, of.view));
      return true;
    }
    const ir::op code = body_.nodes[of.id].code;
    if (!is_elementwise(code) || (is_lookup(code) && changes(body_.operands_of(of.id)[0]))) return false;
    for (const operand& each : body_.operands_of(of.id)) {
      const std::optional<operand> needed = through(of.view, each);
      if (!needed) return false;
      if (changes(each)) want(*needed);
    }
    return true;
  }

  void append(int id) {
    std::vector<operand> operands;
    for (part& wanted : parts_) {
      if (wanted.of.from != source::node || wanted.of.id != id) continue;
      operands.clear();
      for (const operand& each : body_.operands_of(id)) {
        const operand needed = *through(wanted.of.view, each);
        operands.push_back(changes(each) ? copy_of(needed) : renamed_(needed));
      }
      ir::node smaller = body_.nodes[id];
      smaller.shape = wanted.of.view.layout->dense;
      wanted.copy = copy_.whole(source::node, copy_.append(smaller, operands));
    }
    operands.clear();
    for (const operand& each : body_.operands_of(id)) {
      const bool is_table = is_lookup(body_.nodes[id].code) && operands.empty();
      operands.push_back(is_small_part(each) && !is_table ? copy_of(each) : renamed_(each));
    }
    renamed_.copy(id, operands);
  }

  const ir::loop& loop_;
  const ir::graph& body_;
  std::vector<int> sliced_;
  std::vector<part> parts_;
  ir::graph copy_;
  ir::rewriter renamed_{body_, copy_};
};

}  // namespace

std::optional<rewritten_loop> duplicate_probes(const ir::loop& loop) { return part_copier{loop}.run(); }

}  // namespace lockstep::compiler
