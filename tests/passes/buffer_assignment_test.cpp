#include "exec/buffer_assignment.hpp"

#include "exec/planner.hpp"
#include "passes/graphs.hpp"
#include "runtime/registry.hpp"

namespace {

using namespace lockstep;
using namespace lockstep::testing;

struct BufferAssignment : ::testing::Test, graph_builder {
  compiler::assignment assign(int users_of_input) {
    steps = plans.plan_for(graph);
    return compiler::assign_buffers(*steps, {{graph.inputs[0].bytes(), users_of_input}}, scalars, table);
  }

  compiler::planner plans{runtime::state_of(device{"cpu"}), math_mode::reproducible};
  std::shared_ptr<const compiler::plan> steps;
  operand x = input({1000});
};

TEST_F(BufferAssignment, DonatesOnlyAnInputThatNothingElseUses) {
  graph.outputs = {apply(op::sin, {x})};
  EXPECT_EQ(assign(1).outputs, std::vector{0});
  EXPECT_EQ(assign(2).outputs, std::vector{1});
}

TEST_F(BufferAssignment, OfALoopDoesNotGrowWithItsIterations) {
  for (int step = 0; step < 60; ++step) x = apply(op::divide, {part_of(x, 999, 1000, -1), sum(x)});
  graph.outputs = {x};
  roll();
  for (const int iterations : {1'000'000'000, 1'000'000'001}) {
    scalars[graph.operands_of(0)[0].id] = ir::to_word(iterations);
    const compiler::assignment assigned = assign(1);
    const auto& loop = std::get<compiler::loop_commands>(assigned.commands.at(0).what);
    EXPECT_EQ(loop.period, 2);
    EXPECT_LE(loop.bodies.size(), 3);
    EXPECT_EQ(assigned.buffers.size(), 3);
    EXPECT_EQ(assigned.outputs[0] == 0, iterations % 2 == 0);  // the two arrays take turns
  }
}

}  // namespace
