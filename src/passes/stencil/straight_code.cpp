#include "passes/stencil/straight_code.hpp"

#include "ir/graph/rewriter.hpp"
#include "passes/stencil/uses.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

struct straight_tuning {
  int least_sweeps = 3;         ///< strided writes; fewer do not repay the longer compile
  std::int64_t least_side = 9;  ///< a smaller grid would need kernels of its own, as its slices are mostly edge
  int most_repeats = 2;         ///< of a write to one slice, so that a stretch ends between two sweeps
  int widest_gap = 64;          ///< nodes between two members
};
constexpr straight_tuning tuning;

struct stretch {
  std::vector<int> members;  ///< in order
  std::shared_ptr<const ir::loop> loop{};
  std::vector<operand> arrays{}, scalars{};  ///< of the graph
  std::vector<int> results{};                ///< the members that are read outside it
};

class tiler {
public:
  tiler(computation& work, const pass_context& context)
      : work_(work), graph_(work.graph), context_(context), is_taken_(graph_.size()) {}

  bool run() && {
    for (int id = 0; id < graph_.size(); ++id)
      if (!is_taken_[id] && id > last_declined_ && is_a_start(id)) find_stretch(id);
    if (found_.empty()) return false;

    work_.scalars.push_back(ir::word_as(int32, 1));
    const operand once{source::scalar, int32, static_cast<int>(work_.scalars.size()) - 1};
    ir::graph made = graph_.with_inputs_only();
    ir::rewriter rewrite{graph_, made};
    for (int id = 0; id < graph_.size(); ++id) {
      if (!is_taken_[id]) rewrite.copy(id);
      const auto ending = found_.find(id);
      if (ending == found_.end()) continue;
      const stretch& each = ending->second;
      std::vector<operand> operands{once};
      for (const operand& array : each.arrays) operands.push_back(rewrite(array));
      operands.insert(operands.end(), each.scalars.begin(), each.scalars.end());
      int next = made.append_loop(each.loop, operands, 0);
      for (const int result : each.results) rewrite.replace(graph_.place_of(result), made.whole(source::node, next++));
    }
    rewrite.add_outputs(graph_.outputs);
    work_.graph = std::move(made);
    return true;
  }

private:
  [[nodiscard]] bool is_a_start(int id) const {
    if (!stencil::is_strided_sweep(graph_, id) || moves(id)) return false;
    const auto is_short = [](std::int64_t extent) { return extent > 1 && extent < tuning.least_side; };
    return std::ranges::none_of(graph_.nodes[id].shape->shape, is_short);
  }

  [[nodiscard]] bool moves(int id) const {
    return std::ranges::any_of(graph_.operands_of(id), &ir::view::moves, &operand::view);
  }

  /// Any stretch that reads it computes it for itself.
  [[nodiscard]] bool is_a_fill(int id) const {
    return graph_.nodes[id].code == op::cast && graph_.operands_of(id)[0].from == source::scalar;
  }

  /// Whether a result of this shape spreads over the grid in steps of 1 or 2.
  [[nodiscard]] static bool spreads_over(const ir::layout* shape, const ir::layout* grid) {
    const auto spreads = [](std::int64_t extent, std::int64_t side) { return extent <= side && 3 * extent >= side; };
    return std::ranges::equal(shape->shape, grid->shape, spreads);
  }

  void find_stretch(int start) {
    if (readers_.empty()) count_readers();
    std::string obstacle = "it has too few strided writes to be worth tiling";
    int last = start;
    for (int repeats = tuning.most_repeats; repeats > 0; --repeats) {
      stretch made{members_from(start, repeats)};
      last = made.members.back();
      const auto is_sweep = [&](int id) { return stencil::is_strided_sweep(graph_, id); };
      if (std::ranges::count_if(made.members, is_sweep) < tuning.least_sweeps) break;
      make_loop(made);
      obstacle = context_.stencil_obstacle(*made.loop);
      if (!obstacle.empty()) continue;
      for (const int id : made.members) is_taken_[id] = true;
      found_.emplace(last, std::move(made));
      return;
    }
    context_.decline(start, obstacle);
    last_declined_ = last;
  }

  void count_readers() {
    readers_.resize(graph_.size());
    for (int id = 0; id < graph_.size(); ++id)
      for (const operand& each : graph_.operands_of(id))
        if (each.from == source::node) ++readers_[each.id];
    for (const operand& each : graph_.outputs)
      if (each.from == source::node) ++readers_[each.id];
  }

  /// A write, and what reads it or other members, up to the first reader that cannot be one. So all other readers come
  /// after the last member.
  [[nodiscard]] std::vector<int> members_from(int start, int most_repeats) const {
    const ir::layout* const grid = graph_.nodes[start].shape;
    std::vector<int> members{start};
    std::vector<ir::view> written{graph_.operands_of(start)[0].view};
    const auto is_member = [&](const operand& each) {
      return each.from == source::node && std::ranges::binary_search(members, each.id);
    };
    bool ends_at_a_write = false;
    for (int id = start + 1; id < graph_.size() && id - members.back() <= tuning.widest_gap; ++id) {
      const ir::node& node = graph_.nodes[id];
      if (std::ranges::none_of(graph_.operands_of(id), is_member)) continue;
      const bool writes = node.code == op::write && node.shape == grid;
      const ir::view& target = graph_.operands_of(id)[0].view;
      ends_at_a_write =
          writes && stencil::is_strided_sweep(graph_, id) && std::ranges::count(written, target) == most_repeats;
      if (ends_at_a_write || is_taken_[id] || moves(id) || !(writes || is_pointwise(node.code))) break;
      if (writes) written.push_back(target);
      members.push_back(id);
    }
    // What only prepares the next sweep belongs to that.
    while (graph_.nodes[members.back()].code != op::write &&
           (ends_at_a_write || !spreads_over(graph_.nodes[members.back()].shape, grid)))
      members.pop_back();
    return with_sources(members);
  }

  /// Adds the elementwise work that only members read, and that they do not broadcast.
  [[nodiscard]] std::vector<int> with_sources(std::span<const int> members) const {
    std::map<int, int> waiting;  // nodes, with their reads by members
    for (const int id : members) waiting[id] = 0;
    std::vector<int> all;
    while (!waiting.empty()) {
      const auto [id, reads] = *waiting.rbegin();
      waiting.erase(id);
      const bool joins = is_pointwise(graph_.nodes[id].code) && !is_a_fill(id) && !is_taken_[id] && !moves(id) &&
                         reads == readers_[id];
      if (!joins && !std::ranges::binary_search(members, id)) continue;
      all.push_back(id);
      for (const operand& each : graph_.operands_of(id))
        if (each.from == source::node && ir::distinct_elements(*each.view.layout) == each.view.layout->size)
          ++waiting[each.id];
    }
    std::ranges::reverse(all);
    return all;
  }

  void make_loop(stretch& made) const {
    ir::loop loop;
    ir::graph& body = loop.body;
    std::map<std::pair<source, int>, operand> inside;  // whole values, and scalars
    std::map<int, int> reads;
    const auto scalar = [&](const operand& each) {
      made.scalars.push_back(each);
      return operand{source::scalar, each.type, static_cast<int>(made.scalars.size()) - 1};
    };
    const auto renamed = [&](operand each) {
      if (each.from == source::scalar) return scalar(each);
      if (each.from == source::index) return each;
      if (each.from == source::node) ++reads[each.id];
      const auto [known, is_new] = inside.try_emplace({each.from, each.id});
      if (is_new && each.from == source::node && is_a_fill(each.id)) {
        known->second =
            body.compute(op::cast, graph_.value_of(each), std::array{scalar(graph_.operands_of(each.id)[0])});
      } else if (is_new) {
        made.arrays.push_back(graph_.whole(each.from, each.id));
        known->second = body.whole(source::input, body.add_input(graph_.value_of(each)));
      }
      std::tie(each.from, each.id) = std::pair{known->second.from, known->second.id};
      return each;
    };
    for (const int id : made.members) {
      std::vector<operand> in;
      for (const operand& each : graph_.operands_of(id)) in.push_back(renamed(each));
      inside[{source::node, id}] = body.whole(source::node, body.append(graph_, id, in));
    }
    for (const int id : made.members) {
      if (reads[id] == readers_[id]) continue;
      made.results.push_back(id);
      body.outputs.push_back(inside[{source::node, id}]);
    }
    loop.scalars.resize(made.scalars.size());
    made.loop = ir::seal(std::move(loop));
  }

  computation& work_;
  const ir::graph& graph_;
  const pass_context& context_;
  std::vector<bool> is_taken_;
  std::vector<int> readers_;
  std::map<int, stretch> found_;  ///< by their last members
  int last_declined_ = -1;
};

}  // namespace

bool tile_straight_code(computation& work, const pass_context& context) { return tiler{work, context}.run(); }

}  // namespace lockstep::compiler
