// Which values differ between threads, and why.
#include <algorithm>
#include <set>

#include "inspect/ptx/analysis/warp_sample.hpp"

namespace lockstep::inspect::ptx {
namespace {

using kind = value::kind;

constexpr unsigned addresses = on::local_address | on::shared_address;

class dependence_finder {
public:
  explicit dependence_finder(analysis& facts) : facts_(facts), values_(facts.values) {
    for (const int b : facts.flow.order) choosers_[b] = choosers_of(b);
    propagate();
    find_whole_warps();
    if (!whole_warps_.empty()) propagate();
  }

private:
  /// The branches that decide by which predecessor a thread comes to a block.
  [[nodiscard]] std::vector<int> choosers_of(int b) const {
    const flow_graph& flow = facts_.flow;
    std::vector<int> from, back, found;
    for (const int previous : flow.blocks[b].predecessors)
      (flow.dominates(b, previous) ? back : from).push_back(previous);
    for (const auto& [group, within] : {std::pair{&from, flow.blocks[b].dominator}, {&back, b}}) {
      if (group->size() < 2) continue;
      for (const int previous : *group) found.push_back(previous);
      for (const int branch : flow.deciders(*group, within)) {
        // The exit of a loop around this block decides whether a thread comes again, not how.
        if (group == &back || flow.blocks[branch].rank < flow.blocks[b].rank) found.push_back(branch);
      }
    }
    return found;
  }

  [[nodiscard]] unsigned of_branches(std::span<const int> blocks) const {
    unsigned bits = on::path;
    for (const int b : blocks) {
      const int condition = facts_.condition_of(b);
      if (condition != none && !leads_to_trap(b)) bits |= facts_.depends[condition] & ~addresses;
    }
    return bits;
  }

  [[nodiscard]] bool leads_to_trap(int b) const {
    const flow_graph& flow = facts_.flow;
    const auto traps = [&](int next) { return next != flow.exit() && flow.blocks[next].successors.empty(); };
    return std::ranges::any_of(flow.blocks[b].successors, traps);
  }

  [[nodiscard]] unsigned of_special(const value& one) const {
    const function& code = facts_.code;
    if (const int axis = axis_of(code, one, "%ctaid"); axis != none) return on::block_x << axis;
    if (axis_of(code, one, "%ntid") != none) return 0;
    if (const int axis = axis_of(code, one, "%tid"); axis > 0) {
      const std::array<int, 3> shape = block_shape(code);
      const int row = shape[0] * (axis == 2 ? shape[1] : 1);
      return on::thread_y << (axis - 1) | (row % warp_size != 0 ? on::lane : 0);
    }
    const std::string_view name = code.symbols[one.symbol].name;
    if (name == "%tid.x") return on::lane | on::warp;
    if (name == "%laneid") return on::lane;
    switch (find_special(name)->differs) {
      case extent::none: return on::launch;
      case extent::blocks: return on::launch | on::block;
      case extent::warps: return on::launch | on::block | on::warp;
      default: return on::launch | on::lane;
    }
  }

  [[nodiscard]] unsigned of_result(const value& one, unsigned inputs) const {
    const mnemonic& form = *one.form;
    const unsigned plain = inputs & ~addresses;
    if (form.code == op::shfl && one.inputs.size() >= 3 && one.number == 0) {
      const unsigned source = facts_.depends[one.inputs[0]];
      const bool is_broadcast =
          form.has("idx") && (facts_.depends[one.inputs[1]] & on::lane) == 0 && values_.integer(one.inputs[2]) == 31;
      const bool is_uniform = is_broadcast || (source & on::lane) == 0;
      return (is_uniform ? whole_warp(inputs) : inputs) | on::path;
    }
    switch (form.row->writes) {
      case outcome::computed:
        if (form.code == op::cvta && form.in == space::global) return plain;
        return form.code == op::setp ? plain : inputs;
      case outcome::loaded:
        // Each thread has its own local memory, and what it stored there is not followed.
        if (form.in == space::local || (inputs & on::local_address) != 0) return plain | on::memory | on::unknown;
        if (form.in == space::param && !facts_.code.is_kernel) return plain | on::unknown;
        return plain | on::memory | ((plain & on::lane) != 0 ? on::lane_data : 0) |
               (form.in == space::shared || (inputs & on::shared_address) != 0 ? on::block_x : 0);
      case outcome::per_warp: return whole_warp(plain) | on::path;
      case outcome::per_block: return (plain & ~(on::thread | on::lane_data)) | on::path;
      case outcome::per_thread:
        return plain | on::lane | on::warp | on::path |
               (form.row->kind == category::warp ? 0 : on::memory | on::lane_data);
      default: return plain | on::unknown;
    }
  }

  static unsigned whole_warp(unsigned bits) { return bits & ~(on::lane | on::lane_data); }

  [[nodiscard]] unsigned of_value(int id) const {
    const value& one = values_[id];
    unsigned inputs = 0;
    for (const int input : one.inputs) {
      // A register that one path leaves unset is not read on that path.
      const bool is_unset = values_[input].is == kind::unknown && (one.is == kind::merge || one.is == kind::choice) &&
                            !facts_.code.is_fragment && !values_[input].is_returned;
      if (!is_unset) inputs |= facts_.depends[input];
    }
    switch (one.is) {
      case kind::unknown: return on::unknown;
      case kind::special: return of_special(one);
      case kind::parameter: return facts_.code.is_kernel || facts_.code.is_fragment ? on::launch : on::unknown;
      case kind::address: {
        const space in = facts_.code.symbols[one.symbol].in;
        return on::launch | (in == space::local ? on::local_address : 0) |
               (in == space::shared ? on::shared_address : 0);
      }
      case kind::merge: return inputs | of_branches(choosers_.at(one.block));
      case kind::after_loop: return inputs | of_branches(facts_.flow.loops[one.number].exits);
      case kind::result: return whole_warps_.contains(id) ? whole_warp(inputs) : of_result(one, inputs);
      default: return inputs;
    }
  }

  void propagate() {
    facts_.depends.assign(values_.size(), 0);
    for (bool changed = true; changed;) {
      changed = false;
      for (int id = 0; id < values_.size(); ++id) {
        const unsigned bits = facts_.depends[id] | of_value(id);
        changed = changed || bits != facts_.depends[id];
        facts_.depends[id] = bits;
      }
    }
  }

  /// Finds such as `threadIdx.x / 32` and `threadIdx.x < 64` by trying every warp of a block.
  void find_whole_warps() {
    block_sample block{facts_};
    const int warps = warps_in_block(facts_.code);
    for (int id = 0; id < values_.size(); ++id) {
      const op code = values_[id].code;
      const unsigned bits = facts_.depends[id];
      if ((bits & (on::lane | on::run_time)) != on::lane) continue;
      const bool is_test = code == op::setp && (bits & (on::block | on::thread_y | on::thread_z)) == 0;
      if (!is_test && code != op::shr && code != op::div && code != op::bit_and && code != op::bfe) continue;
      bool is_whole = true;
      for (int warp = 0; warp < warps && is_whole; ++warp)
        is_whole = block[warp].of(id) && block[warp].of(id)->are_equal();
      if (is_whole) whole_warps_.insert(id);
    }
  }

  analysis& facts_;
  const value_graph& values_;
  std::map<int, std::vector<int>> choosers_;
  std::set<int> whole_warps_;
};

}  // namespace

void find_dependence(analysis& facts) { dependence_finder{facts}; }

}  // namespace lockstep::inspect::ptx
