#include "passes/common_subexpressions.hpp"

#include "passes/graphs.hpp"
#include "passes/pipeline.hpp"

namespace {

using namespace lockstep;
using namespace lockstep::testing;

struct CommonSubexpressions : ::testing::Test, graph_builder {
  bool merge() { return run(compiler::merge_common_subexpressions); }

  operand x = input({8});
};

TEST_F(CommonSubexpressions, AreComputedOnce) {
  const operand first = sum(apply(op::multiply, {part_of(x, 1, 7), number(2)}));
  const operand second = sum(apply(op::multiply, {part_of(x, 1, 7), number(2)}));
  graph.outputs = {apply(op::add, {first, second})};
  EXPECT_TRUE(merge());
  EXPECT_EQ(to_string(graph), R"(graph(in0: float32(8,)) {
  %0: float32(7,) = multiply(in0[(7,) strides (1,) from 1], $0)
  %1: float32() = sum(%0) axes (0)
  %2: float32() = add(%1, %1)
  return %2
}
)");
}

TEST_F(CommonSubexpressions, DifferByAViewOrANumber) {
  const operand sums = apply(op::add, {sum(part_of(x, 0, 7)), sum(part_of(x, 1, 7))});
  const operand twice = sum(apply(op::multiply, {x, number(2)})), thrice = sum(apply(op::multiply, {x, number(3)}));
  graph.outputs = {sums, apply(op::add, {twice, thrice})};
  EXPECT_FALSE(merge());
}

TEST_F(CommonSubexpressions, LeaveCheapNodesWhoseNumbersHappenToBeEqual) {
  const operand first = apply(op::negative, {apply(op::multiply, {x, number(2)})});
  const operand second = apply(op::negative, {apply(op::multiply, {x, number(2)})});
  graph.outputs = {apply(op::add, {first, second})};
  EXPECT_FALSE(merge());
}

TEST_F(CommonSubexpressions, FollowOnlyTheFirstPatternOfEqualNumbers) {
  const auto sums_left = [&](std::initializer_list<float> factors) {
    graph.clear();
    scalars.clear();
    const operand values = input({8});
    operand total = sum(values);
    for (const float each : factors) total = apply(op::add, {total, sum(apply(op::multiply, {values, number(each)}))});
    graph.outputs = {total};
    merge();
    return count(op::sum) - 1;
  };
  EXPECT_EQ(sums_left({2, 2, 3}), 2);
  EXPECT_EQ(sums_left({5, 5, 7}), 2);
  EXPECT_EQ(sums_left({2, 3, 3}), 3);
}

TEST_F(CommonSubexpressions, LeaveACheapNodeThatWouldHaveToBeStored) {
  const operand total = sum(apply(op::multiply, {x, x}));
  graph.outputs = {apply(op::divide, {apply(op::multiply, {x, x}), total})};
  EXPECT_FALSE(merge());
}

TEST_F(CommonSubexpressions, GiveEachOutputMemoryOfItsOwn) {
  graph.outputs = {cumulative_sum(x), cumulative_sum(x)};
  EXPECT_TRUE(merge());
  EXPECT_EQ(count(op::routine), 1);
  EXPECT_NE(graph.outputs[0].id, graph.outputs[1].id);
}

TEST_F(CommonSubexpressions, DoNotKeepAnOldVersionAlive) {
  const operand written = write(part_of(cumulative_sum(x), 0, 1), number(0));
  graph.outputs = {written, cumulative_sum(x)};
  EXPECT_FALSE(merge());
}

TEST_F(CommonSubexpressions, AreFoundInTheBodyOfAReplayedLoop) {
  graph.clear();
  x = input({1000});
  for (int step = 0; step < 20; ++step) {
    const operand scaled = apply(op::divide, {x, sum(x)});
    x = apply(op::add, {scaled, sum(x)});
  }
  graph.outputs = {x};
  roll();
  compiler::optimise(*this, {[](const ir::loop&) { return "it is no stencil"; }, &first_merges}, nullptr);
  EXPECT_EQ(std::ranges::count(graph.loops.at(0)->body.nodes, op::sum, &ir::node::code), 1);
}

}  // namespace
