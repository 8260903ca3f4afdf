#include "passes/loops/loop_space.hpp"

#include <algorithm>
#include <cstdlib>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

// A kernel's parameters have 4 KiB on older GPUs, and compile time grows faster than the body.
constexpr std::size_t most_parameters = 400;
constexpr int most_nodes = 4000;

constexpr std::string_view shifted = "an element of a changing array is read at another position";

/// Whether elements that two views of one layout share, at any two of these offsets, belong to one position.
bool positions_stay_apart(const ir::layout* layout, std::vector<std::int64_t> offsets) {
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  const auto within_stride = [&](std::int64_t stride) {
    return stride == 0 || offsets.back() - offsets[0] < std::abs(stride);
  };
  if (std::ranges::count(layout->strides, 0) + 1 >= layout->rank() &&
      std::ranges::all_of(layout->strides, within_stride))
    return true;  // columns of a matrix
  int budget = 1 << 17;
  for (auto a = offsets.begin(); a != offsets.end(); ++a)
    for (auto b = a + 1; b != offsets.end() && *b - *a <= layout->high - layout->low; ++b)
      if (--budget < 0 || ir::may_overlap({layout, *a}, {layout, *b})) return false;
  return true;
}

void add_offsets(std::vector<std::int64_t>& to, const ir::view& moving, std::span<const ir::word> shifts) {
  for (const ir::word shift : shifts) to.push_back(moving.offset + static_cast<std::int64_t>(shift));
}

class checker {
public:
  /// `in_registers` says for each input whether it is there already, because an outer loop computes it.
  checker(const ir::loop& loop, std::vector<bool> in_registers)
      : loop_(loop),
        body_(loop.body),
        sliced_(sliced_state(loop)),
        in_registers_(std::move(in_registers)),
        reads_(loop.state),
        writes_(loop.state) {
    in_registers_.resize(sliced_.size(), true);
    std::fill_n(in_registers_.begin(), loop.state, true);
  }

  loop_verdict check(std::span<const std::span<const ir::word>> rows) {
    for (int k = 0; k < loop_.state; ++k) {
      const int source = sliced_[body_.place_of(body_.outputs[k])];
      if (source != sliced_[k]) refuse("an array with written slices changes places with another");
      if (source < 0) shapes_.push_back(body_.inputs[k].shape);
    }
    for (int id = 0; id < body_.size(); ++id) check_node(id);
    if (!obstacle_.empty()) return {nullptr, obstacle_};

    const ir::layout* const space = *std::ranges::max_element(
        shapes_, {}, [](const ir::layout* each) { return std::pair{each->size, each->rank()}; });
    if (!std::ranges::all_of(shapes_, [&](const ir::layout* each) { return ir::broadcast(each, space) != nullptr; }))
      refuse("its arrays have shapes that do not broadcast together");
    for (int k = 0; k < loop_.state && obstacle_.empty(); ++k)
      if (sliced_[k] >= 0) check_slices(k, space, rows);
    std::ranges::sort(loads_);
    const auto pointers = static_cast<std::size_t>(std::unique(loads_.begin(), loads_.end()) - loads_.begin());
    if (!loop_.conditional &&
        (body_.size() > most_nodes ||
         loop_.scalars.size() + shift_parameters_ + 2 * (pointers + loop_.state) > most_parameters))
      refuse("its body is too large for one kernel");
    return {obstacle_.empty() ? space : nullptr, obstacle_};
  }

private:
  void refuse(std::string_view obstacle) {
    if (obstacle_.empty()) obstacle_ = obstacle;
  }

  void check_read(const operand& each) {
    if (!each.is_array()) return;
    const std::size_t place = body_.place_of(each);
    if (sliced_[place] >= 0) {
      reads_[sliced_[place]].push_back(each.view);
    } else if (!in_registers_[place]) {
      loads_.emplace_back(each.id, each.view.layout, each.view.moves() ? 0 : each.view.offset);
    } else if (each.view != ir::view{ir::broadcast(body_.value_of(each).shape, each.view.layout)}) {
      refuse(shifted);
    }
  }

  void check_node(int id) {
    const op code = body_.nodes[id].code;
    const std::span<const operand> operands = body_.operands_of(id);
    if (is_reduction(code)) return refuse("it has a reduction");
    if (code == op::routine) return refuse("it has a scan, a sort, a scatter or a call of a library");
    if (code == op::result) return;
    if (code == op::loop) return check_inner_loop(body_.loop_of(id), operands);
    shapes_.push_back(body_.space_of(id));
    if (code == op::write) {
      const int state = sliced_[body_.place_of(operands[0])];
      if (state < 0 || loop_.conditional) return refuse("it writes a slice of an array that it also computes whole");
      writes_[state].push_back(operands[0].view);
    }
    if (code == op::shift) shift_parameters_ += 2 * (operands.size() - 1);
    if (is_lookup(code)) {
      const std::size_t table = body_.place_of(operands[0]);
      if (in_registers_[table] || sliced_[table] >= 0) return refuse("it gathers from an array that it changes");
    }
    for (const operand& each : operands.subspan(code == op::write ? 1 : 0)) check_read(each);
  }

  void check_inner_loop(const ir::loop& inner, std::span<const operand> operands) {
    if (inner.is_replayed() || std::ranges::max(sliced_state(inner)) >= 0)
      return refuse("an inner loop is not elementwise");
    shapes_.push_back(inner.space);
    std::vector<bool> in_registers;
    for (const operand& each : inner.arrays_among(operands)) {
      const bool is_state = static_cast<int>(in_registers.size()) < inner.state;
      if (is_state) check_read(each);
      if (!is_state && sliced_[body_.place_of(each)] >= 0) refuse(shifted);
      in_registers.push_back(in_registers_[body_.place_of(each)]);
    }
    refuse(checker{inner, in_registers}.check({}).obstacle);
  }

  void check_slices(int state, const ir::layout* space, std::span<const std::span<const ir::word>> rows) {
    const std::vector<ir::view>& writes = writes_[state];
    if (std::ranges::any_of(writes, &ir::view::moves)) return check_moving_slices(state, space, rows);
    for (const ir::view& written : writes) {
      if (written.layout->dense != space) return refuse("it writes a slice that is smaller than its other arrays");
      const auto clashes = [&](const ir::view& other) { return other != written && ir::may_overlap(other, written); };
      if (std::ranges::any_of(writes, clashes) || std::ranges::any_of(reads_[state], clashes)) return refuse(shifted);
    }
  }

  /// Elements take their iterations at their own pace, so two of them may write one place only with the same value.
  void check_moving_slices(int state, const ir::layout* space, std::span<const std::span<const ir::word>> rows) {
    const ir::layout* const layout = writes_[state][0].layout;
    std::vector<std::int64_t> offsets;
    for (const ir::view& written : writes_[state]) {
      if (written.layout != layout || !written.moves() || !reads_[state].empty()) return refuse(shifted);
      if (!rows.empty()) add_offsets(offsets, written, rows[written.moved_by]);
    }
    std::ranges::sort(offsets);
    const bool revisits = std::ranges::adjacent_find(offsets) != offsets.end();
    if (offsets.empty() || (revisits && layout->dense != space) || !positions_stay_apart(layout, offsets))
      refuse("slices that it writes on different iterations overlap");
  }

  const ir::loop& loop_;
  const ir::graph& body_;
  std::vector<int> sliced_;
  std::vector<bool> in_registers_;
  std::vector<std::vector<ir::view>> reads_, writes_;  ///< of each state array with written slices
  std::vector<std::tuple<int, const ir::layout*, std::int64_t>> loads_;
  std::vector<const ir::layout*> shapes_;
  std::size_t shift_parameters_ = 0;
  std::string_view obstacle_;
};

}  // namespace

loop_verdict loop_space(const ir::loop& loop, std::span<const std::span<const ir::word>> rows) {
  return checker{loop, std::vector<bool>(loop.body.inputs.size())}.check(rows);
}

std::vector<int> find_logs(const ir::loop& loop, std::span<const std::span<const ir::word>> rows) {
  const ir::graph& body = loop.body;
  const std::vector<int> sliced = sliced_state(loop);
  const auto is_log = [&](int state) {
    const auto is_version = [&](const operand& each) {
      return each.is_array() && sliced[body.place_of(each)] == state;
    };
    const ir::layout* layout = nullptr;
    std::vector<std::int64_t> offsets;
    for (int id = 0; id < body.size(); ++id) {
      const std::span<const operand> operands = body.operands_of(id);
      const bool writes = sliced[body.place_of(id)] == state;
      if (std::ranges::any_of(operands.subspan(writes ? 1 : 0), is_version)) return false;
      if (!writes) continue;
      const ir::view& slice = operands[0].view;
      if (!slice.moves() || !loop.scalars[slice.moved_by].is_tabled || (layout != nullptr && slice.layout != layout))
        return false;
      layout = slice.layout;
      add_offsets(offsets, slice, rows[slice.moved_by]);
    }
    std::ranges::sort(offsets);
    return std::ranges::count_if(body.outputs, is_version) == 1 &&
           std::ranges::adjacent_find(offsets) == offsets.end() && positions_stay_apart(layout, offsets);
  };
  std::vector<int> logs;
  for (int k = 0; k < loop.state; ++k)
    if (sliced[k] == k && is_log(k)) logs.push_back(k);
  return logs;
}

std::vector<int> sliced_state(const ir::loop& loop) {
  const ir::graph& body = loop.body;
  std::vector<int> state(body.place_count(), -1);
  for (int k = 0; k < loop.state; ++k) {
    operand version = body.outputs[k];
    while (version.from == source::node && body.nodes[version.id].code == op::write)
      version = body.operands_of(version.id)[0];
    if (version.from == source::input && version.id == k && body.outputs[k].from == source::node) state[k] = k;
  }
  for (int id = 0; id < body.size(); ++id)
    if (body.nodes[id].code == op::write) state[body.place_of(id)] = state[body.place_of(body.operands_of(id)[0])];
  return state;
}

}  // namespace lockstep::compiler
