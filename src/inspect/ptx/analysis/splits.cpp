// How each conditional branch divides the threads.
#include <algorithm>

#include "inspect/ptx/analysis/warp_sample.hpp"

namespace lockstep::inspect::ptx {
namespace {

class split_classifier {
public:
  explicit split_classifier(const analysis& facts)
      : facts_(facts), block_(facts), samples_{{{facts, 0, 0}, {facts, 1, 1}, {facts, 6, 2}}} {}

  split of(int condition) {
    const unsigned bits = facts_.depends[condition];
    if ((bits & on::lane) == 0) {
      if ((bits & on::unknown) != 0) return split::unknown;
      return (bits & on::thread) != 0 ? split::between_warps : split::never;
    }
    if ((bits & on::lane_data) != 0 || compares_floats(condition)) return split::by_data;
    if ((bits & (on::run_time | on::block)) == 0) return within_block(condition);

    constexpr std::array mildest_first{split::at_edge, split::one_thread, split::some_warps, split::possibly};
    split worst = split::at_edge;
    for (const auto& [test, truth] : tests_in(facts_.values, condition, true, /*either=*/true)) {
      const unsigned own = facts_.depends[test];
      if ((own & on::lane) == 0) continue;
      const split found = (own & (on::run_time | on::block)) == 0 ? within_block(test) : across_grid(test);
      if (found == split::every_warp) return found;
      if (std::ranges::find(mildest_first, found) > std::ranges::find(mildest_first, worst)) worst = found;
    }
    return worst;
  }

private:
  /// Floats that a thread computes from its position are data too.
  [[nodiscard]] bool compares_floats(int condition) const {
    return std::ranges::any_of(tests_in(facts_.values, condition, true, /*either=*/true), [&](const auto& test) {
      const value& one = facts_.values[test.first];
      return one.code == op::setp && one.form->type.is_float() && (facts_.depends[test.first] & on::lane) != 0;
    });
  }

  /// A function of `threadIdx` alone is tried on every warp.
  split within_block(int condition) {
    const int warps = warps_in_block(facts_.code);
    int divided = 0, taking = 0;
    for (int warp = 0; warp < warps; ++warp) {
      const std::optional<lanes>& found = block_[warp].of(condition);
      if (!found) return split::possibly;
      divided += found->are_equal() ? 0 : 1;
      taking += static_cast<int>(std::ranges::count(found->of, 0));
    }
    if (divided == 0) return split::possibly;  // in another row of the block
    const int fewer = std::min(taking, warps * warp_size - taking);
    if (fewer == divided && (divided == 1 || divided == warps)) return split::one_thread;
    return divided == warps ? split::every_warp : split::some_warps;
  }

  split across_grid(int test) {
    const auto divides = [&](warp_sample& sample) { return sample.of(test) && !sample.of(test)->are_equal(); };
    const value& one = facts_.values[test];
    if (one.code != op::setp || !one.form->type.is_integer()) return split::possibly;
    if (std::ranges::all_of(samples_, divides)) return split::every_warp;
    // The samples take an unknown divisor to be large, which one of `threadIdx` seldom is.
    if (facts_.values[one.inputs[0]].code == op::rem && (facts_.depends[test] & on::block) == 0) return split::possibly;
    for (warp_sample& sample : samples_) {
      const std::optional<lanes>&left = sample.of(one.inputs[0]), &right = sample.of(one.inputs[1]);
      if (!left || !right || (!left->are_equal() && !right->are_equal())) return split::possibly;
      const std::array offsets = (left->are_equal() ? right : left)->offsets();
      if (!std::ranges::is_sorted(offsets) && !std::ranges::is_sorted(offsets, std::greater{})) return split::possibly;
    }
    return (facts_.depends[test] & on::block) != 0 ? split::at_edge : split::some_warps;
  }

  const analysis& facts_;
  block_sample block_;
  std::array<warp_sample, 3> samples_;
};

}  // namespace

void find_splits(analysis& facts) {
  split_classifier conditions{facts};
  for (const int b : facts.flow.order) {
    const int condition = facts.condition_of(b);
    if (condition != none) facts.splits[facts.flow.blocks[b].end - 1] = conditions.of(condition);
  }
}

}  // namespace lockstep::inspect::ptx
