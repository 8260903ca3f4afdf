#include "inspect/ptx/analysis/warp_sample.hpp"

#include <algorithm>

#include "inspect/ptx/analysis/integers.hpp"

namespace lockstep::inspect::ptx {
namespace {

using kind = value::kind;

constexpr int deepest = 300;

lanes everywhere(std::int64_t number) {
  lanes all;
  all.of.fill(number);
  return all;
}

std::int64_t wrapping_sum(std::int64_t a, std::uint64_t b) { return static_cast<std::int64_t>(a + b); }

}  // namespace

bool lanes::are_equal() const { return std::ranges::count(of, of[0]) == warp_size; }

std::array<std::int64_t, warp_size> lanes::offsets() const {
  std::array<std::int64_t, warp_size> from_first{};
  for (int lane = 0; lane < warp_size; ++lane)
    from_first[lane] = wrapping_sum(of[lane], -static_cast<std::uint64_t>(of[0]));
  return from_first;
}

std::array<int, 3> block_shape(const function& code) {
  std::array shape{largest_block, 1, 1};
  const std::span<const int> required = code.tuned(".reqntid");
  for (std::size_t axis = 0; axis < std::min(required.size(), shape.size()); ++axis) {
    shape[axis] = std::clamp(required[axis], 1, largest_block);
  }
  return shape;
}

int warps_in_block(const function& code) {
  const std::array<int, 3> shape = block_shape(code);
  return (std::min(shape[0] * shape[1] * shape[2], largest_block) + warp_size - 1) / warp_size;
}

warp_sample::warp_sample(const analysis& facts, int warp, int variant)
    : facts_(facts), shape_(block_shape(facts.code)), warp_(warp % warps_in_block(facts.code)), variant_(variant) {}

const std::optional<lanes>& warp_sample::of(int id, int depth) {
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  known_[id] = std::nullopt;  // for a cycle
  std::optional<lanes> result = depth < deepest ? compute(id, depth + 1) : std::nullopt;
  if (!result && (facts_.depends[id] & (on::lane | on::unknown)) == 0) result = everywhere(stand_in(id));
  return known_.insert_or_assign(id, result).first->second;
}

/// A multiple of 32 above 2^14.
std::int64_t warp_sample::stand_in(int id) const {
  const std::uint64_t mixed = (static_cast<std::uint64_t>(id) * 8 + variant_ + 1) * 0x9E3779B97F4A7C15;
  return static_cast<std::int64_t>(warp_size * (513 + (mixed >> 54) * 2));
}

std::optional<lanes> warp_sample::compute(int id, int depth) {
  const value& one = facts_.values[id];
  switch (one.is) {
    case kind::constant: return everywhere(one.number);
    case kind::special: return of_special(one);
    case kind::merge: return of_merge(id, depth);
    case kind::choice: return one_of(id, std::span{one.inputs}.subspan(1), depth);
    case kind::after_loop:
      return (facts_.depends[id] & (on::lane | on::lane_data)) == on::lane ? one_of(id, one.inputs, depth)
                                                                           : std::nullopt;
    default: return is_evaluable(one) ? of_operation(id, depth) : std::nullopt;
  }
}

std::optional<lanes> warp_sample::of_special(const value& one) const {
  const function& code = facts_.code;
  if (axis_of(code, one, "%ctaid") != none) return everywhere(3 + 2 * variant_);
  if (const int axis = axis_of(code, one, "%ntid"); axis != none) return everywhere(shape_[axis]);
  const int axis = axis_of(code, one, "%tid");
  if (axis == none && code.symbols[one.symbol].name != "%laneid") return std::nullopt;
  if (axis > 0 && code.tuned(".reqntid").empty()) return everywhere(1 + variant_);
  lanes all;
  for (int lane = 0; lane < warp_size; ++lane) {
    const int thread = warp_ * warp_size + lane;
    const std::array position{thread % shape_[0], thread / shape_[0] % shape_[1], thread / shape_[0] / shape_[1]};
    all.of[lane] = axis == none ? lane : position[axis];
  }
  return all;
}

std::optional<lanes> warp_sample::of_operation(int id, int depth) {
  const value& one = facts_.values[id];
  const auto is_assumed = [&](int input) { return (facts_.depends[input] & on::run_time) != 0; };
  const bool chooses = one.code == op::selp || one.code == op::min || one.code == op::max;
  if (chooses && is_assumed(id)) return one_of(id, std::span{one.inputs}.first(2), depth);

  // A stand-in is no fit for a mask, for a shift, or for the multiplier that replaces a division.
  const bool takes_bits =
      is_any_of(one.code, {op::bit_and, op::bit_or, op::bit_xor, op::shl, op::shr, op::bfe, op::bfi}) ||
      (one.is == kind::result && one.form->high);
  if (takes_bits && one.form->type.is_integer() && facts_.sums.of[id] == polynomial::atom(id)) {
    const auto is_opaque = [&](int input) { return is_assumed(input) && (facts_.depends[input] & on::lane) == 0; };
    if (is_assumed(one.inputs[1]) || is_opaque(one.inputs[0])) return std::nullopt;
  }

  lanes result;
  std::array<const lanes*, 4> inputs{};
  for (std::size_t at = 0; at < one.inputs.size(); ++at) {
    const std::optional<lanes>& input = of(one.inputs[at], depth);
    if (!input) return std::nullopt;
    inputs[at] = &*input;
    result.is_typical = result.is_typical || input->is_typical;
  }
  if ((one.code == op::div || one.code == op::rem) && is_assumed(one.inputs[1])) {
    if ((facts_.depends[id] & on::lane) == 0) return std::nullopt;
    result.is_typical = true;
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    std::array<std::int64_t, 4> numbers{};
    for (std::size_t at = 0; at < one.inputs.size(); ++at) numbers[at] = inputs[at]->of[lane];
    result.of[lane] = evaluate(one, numbers);
  }
  return result;
}

std::optional<lanes> warp_sample::of_merge(int id, int depth) {
  const value& merge = facts_.values[id];
  if (!facts_.flow.is_header(merge.block)) return one_of(id, merge.inputs, depth);

  std::vector<int> starts;
  for (std::size_t at = 0; at < merge.inputs.size(); ++at) {
    if (!facts_.flow.dominates(merge.block, facts_.flow.blocks[merge.block].predecessors[at]))
      starts.push_back(merge.inputs[at]);
  }
  const auto step = facts_.sums.steps.find(id);
  if (step == facts_.sums.steps.end()) return std::nullopt;
  if (step->second.any_atom([&](int atom) { return (facts_.depends[atom] & (on::lane | on::unknown)) != 0; }))
    return std::nullopt;
  std::optional<lanes> result = one_of(id, starts, depth);
  const auto gone = static_cast<std::uint64_t>(step->second.as_constant().value_or(stand_in(id))) * variant_;
  for (int lane = 0; result && lane < warp_size; ++lane) result->of[lane] = wrapping_sum(result->of[lane], gone);
  return result;
}

/// The pattern that the choices have in common. One that is the same in all lanes is taken for the limit of a clamp.
std::optional<lanes> warp_sample::one_of(int id, std::span<const int> choices, int depth) {
  if (choices.size() == 1 && facts_.values[id].is == kind::merge) return of(choices[0], depth);
  std::optional<lanes> common;
  bool is_typical = false;
  for (const int choice : choices) {
    if (facts_.values[choice].is == kind::unknown && !facts_.code.is_fragment && choices.size() > 1) continue;
    const std::optional<lanes>& found = of(choice, depth);
    if (!found) return std::nullopt;
    is_typical = is_typical || found->is_typical || found->are_equal();
    if (found->are_equal()) continue;
    if (common && common->offsets() != found->offsets()) return std::nullopt;
    common = found;
  }
  if (!common) return std::nullopt;
  unsigned inherited = 0;
  for (const int choice : choices) inherited |= facts_.depends[choice];
  if ((facts_.depends[id] & ~inherited & on::lane_data) != 0) return std::nullopt;  // each lane chooses by its data
  common->is_typical = is_typical;
  return common;
}

}  // namespace lockstep::inspect::ptx
