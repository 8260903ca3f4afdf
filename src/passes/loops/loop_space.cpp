#include "passes/loops/loop_space.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

// A kernel's parameters have 4 KiB on older GPUs, and compile time grows faster than the body.
constexpr std::size_t most_parameters = 400;
constexpr int most_nodes = 4000;

constexpr std::string_view shifted = "an element of a changing array is read at another position";

/// A quick test that suffices for the rows or the columns of an array: the offsets lie along one more axis.
bool form_another_axis(const ir::layout* layout, std::span<const std::int64_t> offsets) {
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  std::int64_t spacing = highest - lowest;
  if (spacing == 0) return true;
  for (const std::int64_t each : offsets)
    if ((each - lowest) % spacing != 0) spacing = std::gcd(spacing, each - lowest);
  ir::axis_list axes = layout->axes();
  axes.push_back({(highest - lowest) / spacing + 1, spacing});
  return axes_nest(axes);
}

/// Whether elements that two views of one layout share, at any two of these offsets, belong to one position.
bool positions_stay_apart(const ir::layout* layout, std::vector<std::int64_t> offsets) {
  if (offsets.empty() || form_another_axis(layout, offsets)) return true;
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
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
        writes_(loop.state),
        latest_(loop.state),
        uses_old_version_(loop.state) {
    std::iota(latest_.begin(), latest_.end(), 0);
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

  void note_use_of_version(const operand& each) {
    const int place = body_.place_of(each);
    if (latest_[sliced_[place]] != place) uses_old_version_[sliced_[place]] = true;
  }

  void check_read(const operand& each) {
    if (!each.is_array()) return;
    const std::size_t place = body_.place_of(each);
    if (sliced_[place] >= 0) {
      reads_[sliced_[place]].push_back(each.view);
      note_use_of_version(each);
    } else if (!in_registers_[place]) {
      loads_.emplace_back(each.id, each.view.layout, each.view.offset);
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
      note_use_of_version(operands[0]);
    }
    if (code == op::shift) shift_parameters_ += 2 * (operands.size() - 1);
    if (is_lookup(code)) {
      const std::size_t table = body_.place_of(operands[0]);
      if (in_registers_[table] || sliced_[table] >= 0) return refuse("it gathers from an array that it changes");
    }
    for (const operand& each : operands.subspan(code == op::write ? 1 : 0)) check_read(each);
    if (code == op::write) latest_[sliced_[body_.place_of(id)]] = body_.place_of(id);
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
    const ir::view& first = writes_[state][0];
    std::vector<std::int64_t> offsets;
    for (const ir::view& written : writes_[state]) {
      if (written.layout != first.layout || !written.moves()) return refuse(shifted);
      if (!rows.empty()) add_offsets(offsets, written, rows[written.moved_by]);
    }
    const bool fills_space = first.layout->size == space->size;
    if (!reads_[state].empty()) {
      // A recurrence. The kernel keeps track of what it has stored by the views' distances from each other.
      const auto moves_along = [&](const ir::view& each) {
        return each.layout == first.layout && each.moved_by == first.moved_by;
      };
      if (rows.empty() || loop_.scalars[first.moved_by].step == 0 || !fills_space || uses_old_version_[state] ||
          !std::ranges::all_of(writes_[state], moves_along) || !std::ranges::all_of(reads_[state], moves_along))
        return refuse(shifted);
      for (const ir::view& read : reads_[state]) add_offsets(offsets, read, rows[read.moved_by]);
    }
    if (!fills_space) std::ranges::sort(offsets);
    const bool races = !fills_space && std::ranges::adjacent_find(offsets) != offsets.end();
    if (offsets.empty() || races || !positions_stay_apart(first.layout, std::move(offsets)))
      refuse("slices of different iterations overlap");
  }

  const ir::loop& loop_;
  const ir::graph& body_;
  std::vector<int> sliced_;
  std::vector<bool> in_registers_;
  std::vector<std::vector<ir::view>> reads_, writes_;  ///< of each state array with written slices
  std::vector<int> latest_;                            ///< the place of its latest version
  std::vector<bool> uses_old_version_;
  std::vector<std::tuple<int, const ir::layout*, std::int64_t>> loads_;
  std::vector<const ir::layout*> shapes_;
  std::size_t shift_parameters_ = 0;
  std::string_view obstacle_;
};

}  // namespace

bool axes_nest(ir::axis_list axes) {
  for (ir::axis& each : axes) each.stride = std::abs(each.stride);
  std::ranges::sort(axes, {}, &ir::axis::stride);
  std::int64_t reach = 0;
  for (const ir::axis each : axes) {
    if (each.stride != 0 && each.stride <= reach) return false;
    reach += (each.extent - 1) * each.stride;
  }
  return true;
}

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
