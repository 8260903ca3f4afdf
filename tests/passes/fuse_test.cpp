#include "passes/fuse.hpp"

#include "passes/graphs.hpp"

namespace {

using namespace lockstep;
using namespace lockstep::testing;

struct Fusion : ::testing::Test, graph_builder {
  runtime::code_target processor{
      .model = runtime::execution_model::simd, .dialect = "vector-c++", .vector_bytes = 32, .cache_bytes = 1 << 20};
  operand x = input({1000}), y = input({1000});
};

TEST_F(Fusion, TakesAChainIntoItsReduction) {
  graph.outputs = {sum(apply(op::sin, {apply(op::add, {x, y})}))};
  const compiler::fusion fused = compiler::fuse(graph, processor);
  EXPECT_EQ(fused.groups.size(), 1);
  EXPECT_EQ(std::ranges::count(fused.stored, true), 1);
}

TEST_F(Fusion, StoresWhatIsCostlyAndReadAtSeveralShifts) {
  const operand costly = apply(op::sin, {x}), cheap = apply(op::negative, {y});
  const auto difference = [&](const operand& of) {
    const auto step = [&](int first) {
      return apply(op::subtract, {part_of(of, first + 1, 997), part_of(of, first, 997)});
    };
    return apply(op::add, {step(0), step(2)});
  };
  graph.outputs = {difference(costly), difference(cheap)};
  const compiler::fusion fused = compiler::fuse(graph, processor);
  EXPECT_TRUE(fused.stored[costly.id]);
  EXPECT_EQ(fused.group_of[cheap.id], -1);
}

TEST_F(Fusion, GoesOnAcrossARoutineThatItDoesNotRead) {
  const operand before = apply(op::sin, {x}), scanned = cumulative_sum(y), after = apply(op::cos, {before});
  const operand dependent = apply(op::add, {scanned, x});
  graph.outputs = {before, after, dependent};
  const compiler::fusion fused = compiler::fuse(graph, processor);
  EXPECT_EQ(fused.group_of[after.id], fused.group_of[before.id]);
  EXPECT_GT(fused.group_of[dependent.id], fused.group_of[scanned.id]);
}

TEST_F(Fusion, KeepsAWriteAfterARoutineThatReadsTheOldVersion) {
  const operand half = apply(op::sin, {part_of(x, 0, 500)}), scanned = cumulative_sum(y);
  const operand written = write(part_of(y, 0, 500), half);
  graph.outputs = {half, scanned, written};
  const compiler::fusion fused = compiler::fuse(graph, processor);
  EXPECT_GT(fused.group_of[written.id], fused.group_of[scanned.id]);
}

}  // namespace
