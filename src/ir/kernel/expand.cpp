#include "ir/kernel/expand.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace lockstep::ir {
namespace {

struct expansion_tuning {
  /// A scalar loop is unrolled to about so many instructions, so that those of the loop itself do not matter.
  unsigned unrolled_cost = 256;
  unsigned most_unroll = 16, most_endless_unroll = 4;
  /// Vectors this wide have mask registers, with which a blend costs less than a test of whether it is needed.
  int free_blend_bytes = 64;
};
constexpr expansion_tuning tuning;

class expander {
public:
  expander(const program& code, int copies, const element_access& access)
      : code_(code.code),
        copies_(copies),
        access_(access),
        module_(*builder::current().module()),
        values_(copies, std::vector<value>(code_.size())) {}

  std::vector<std::vector<value>> run(std::span<const std::int32_t> results) && {
    for (int id = 0; id < std::ssize(code_); ++id) write_instruction(id);
    write_reports();
    std::vector<std::vector<value>> found(copies_);
    for (int copy = 0; copy < copies_; ++copy)
      for (const std::int32_t id : results) found[copy].push_back(values_[copy][id]);
    return found;
  }

private:
  struct carried {
    int id, copy;
    place storage;
    value next{};
  };

  struct open_loop {
    std::vector<carried> variables;
    std::vector<value> active_outside;
    bool is_masked = false;
  };

  void write_instruction(int id) {
    const instruction& each = code_[id];
    switch (each.code) {
      case prim::carry:
        for (int copy = 0; copy < copies_; ++copy)
          declared_.push_back({id, copy, variable(broadcast(values_[copy][each.in[0]]), "state")});
        return;
      case prim::loop: return begin_loop(id);
      case prim::leave_unless: return leave(each.in[0]);
      case prim::assign:
        for (carried& state : loops_.back().variables)
          if (state.id == each.in[0]) state.next = values_[state.copy][each.in[1]];
        return;
      case prim::end_loop: return end_loop();
      case prim::report_unless:
        // A report is a branch, and a GPU's compiler moves no load above one: each gather would wait for the last.
        reports_.push_back(id);
        if (module_.lanes > 1) write_reports();
        return;
      default:
        for (int copy = 0; copy < copies_; ++copy) values_[copy][id] = write_copy(each, copy);
    }
  }

  value write_copy(instruction each, int copy) {
    std::vector<value> in;
    for (std::int32_t& operand : each.in)
      if (operand >= 0) operand = in.emplace_back(values_[copy][operand]).id;
    const bool is_inside = each.code == prim::constant || has_trait(each.code, trait::lanewise);
    return is_inside ? builder::current().add(each) : access_(each, copy, in);
  }

  void write_reports() {
    for (const int id : std::exchange(reports_, {}))
      for (int copy = 0; copy < copies_; ++copy) {
        const auto operand = [&](int k) { return values_[copy][code_[id].in[k]]; };
        const value holds = active_.empty() ? operand(0) : operand(0) | !active_[copy];
        builder::current().add({.code = prim::report_unless,
                                .is_vector = module_.lanes > 1,
                                .in = operands({broadcast(holds), broadcast(operand(1)), operand(2)})});
      }
  }

  [[nodiscard]] int unroll_factor(int loop) const {
    if (module_.lanes > 1) return 0;
    unsigned cost = 0;
    for (int id = loop + 1; code_[id].code != prim::end_loop; ++id) {
      if (code_[id].code == prim::loop) return 1;
      if (code_[id].code != prim::assign) cost += code_[id].cost() * copies_;
    }
    const unsigned most = code_[loop].in[0] < 0 ? tuning.most_endless_unroll : tuning.most_unroll;
    return static_cast<int>(std::bit_floor(std::clamp(tuning.unrolled_cost / std::max(cost, 1U), 1U, most)));
  }

  void read_variables(const open_loop& of) {
    for (const carried& each : of.variables) values_[each.copy][each.id] = each.storage;
  }

  void begin_loop(int id) {
    write_reports();
    if (const std::int32_t count = code_[id].in[0]; count < 0) {
      builder::current().open({.code = prim::forever, .immediate = static_cast<word>(unroll_factor(id))});
    } else {
      const range iterations{.to = convert(int32, values_[0][count]), .unroll = unroll_factor(id)};
      const value iteration = *iterations.begin();
      for (std::vector<value>& copy : values_) copy[id] = iteration;
    }
    loops_.push_back({std::exchange(declared_, {}), active_});
    read_variables(loops_.back());
  }

  /// An element that has left keeps its variables, so its condition stays false, and no mask passes from iteration to
  /// iteration.
  void leave(int condition) {
    write_reports();
    if (module_.lanes == 1 && copies_ == 1) return leave_unless(values_[0][condition]);
    loops_.back().is_masked = true;
    active_.resize(copies_, constant(bool_, 1));
    value some;
    for (int copy = 0; copy < copies_; ++copy) {
      active_[copy] = active_[copy] & values_[copy][condition];
      some = copy == 0 ? active_[0] : some | active_[copy];
    }
    leave_unless(any_lane(some));
  }

  void end_loop() {
    write_reports();
    const open_loop closed = std::move(loops_.back());
    loops_.pop_back();
    const auto assign = [&] {
      for (const carried& each : closed.variables) each.storage = each.next;
    };
    const auto blend = [&] {
      for (const carried& each : closed.variables)
        each.storage = select(active_[each.copy], each.next, values_[each.copy][each.id]);
    };
    if (!closed.is_masked) {
      assign();
    } else if (module_.lanes == 1 || module_.lanes * module_.lane_bytes >= tuning.free_blend_bytes) {
      blend();
    } else {
      // Until a lane leaves, the next iteration need not wait for blends.
      value all = constant(bool_, 1);
      for (const value each : active_) all = all & each;
      when_rarely(any_lane(!all), blend, assign);
    }
    builder::current().close();
    active_ = closed.active_outside;
    read_variables(closed);
  }

  const std::vector<instruction>& code_;
  int copies_;
  const element_access& access_;
  const kernel_module& module_;
  std::vector<std::vector<value>> values_;  ///< for each copy, of each instruction
  std::vector<carried> declared_;           ///< for the next loop
  std::vector<open_loop> loops_;
  std::vector<value> active_;  ///< for each copy, the elements that have left no open loop; empty while that is all
  std::vector<int> reports_;   ///< put off until the end of this stretch of straight code
};

}  // namespace

std::vector<std::vector<value>> expand(const program& code, int copies, const element_access& access) {
  return expander{code, copies, access}.run(code.results);
}

std::vector<value> call_inline(const program& code, std::span<const value> arguments) {
  return expand(code, 1, [&](const instruction& parameter, int, auto) { return arguments[parameter.immediate]; })[0];
}

int widest_lane(const program& code) {
  std::vector<bool> varies(code.code.size());
  int widest = 1;
  for (std::size_t id = 0; id < varies.size(); ++id) {
    const instruction& each = code.code[id];
    varies[id] = each.code == prim::parameter || each.code == prim::load || each.code == prim::load_at ||
                 (has_trait(each.code, trait::has_effect) && each.code != prim::loop) ||
                 std::ranges::any_of(each.in, [&](std::int32_t in) { return in >= 0 && varies[in]; });
    if (!varies[id]) continue;
    widest = std::max({widest, bytes_of(each.type), each.code == prim::call ? widest_lane(each.callee->body) : 1});
  }
  for (const std::int32_t id : code.results) widest = std::max(widest, bytes_of(code.code[id].type));
  return widest;
}

}  // namespace lockstep::ir
