#include "passes/graphs.hpp"
#include "passes/loops/align_axes.hpp"
#include "passes/loops/components.hpp"
#include "passes/loops/split_loops.hpp"
#include "passes/pipeline.hpp"
#include "passes/stencil/step.hpp"

namespace {

using namespace lockstep;
using namespace lockstep::testing;

struct Loops : ::testing::Test, graph_builder {
  /// Records `state = body(state)` many times, and rolls it.
  template <class Body>
  void iterate(std::vector<operand> state, Body body) {
    for (int step = 0; step < 60; ++step) body(state, step);
    graph.outputs = state;
    roll();
  }

  operand smoothed(const operand& u) {
    const std::int64_t inside = u.view.layout->size - 2;
    return write(part_of(u, 1, inside), apply(op::add, {part_of(u, 0, inside), part_of(u, 2, inside)}));
  }
};

TEST_F(Loops, AreFoundWithTheirChangingNumbers) {
  iterate({input({8})}, [&](auto& state, int step) {
    state[0] = apply(op::add, {apply(op::multiply, {state[0], number(2)}), number(static_cast<float>(step))});
  });
  EXPECT_EQ(to_string(graph), R"(graph(in0: float32(8,)) {
  %0 = loop($0, in0, $1, $2) state 1, one kernel over (8,), $1 tabled: graph(in0: float32(8,)) {
    %0: float32(8,) = multiply(in0, $0)
    %1: float32(8,) = add(%0, $1)
    return %1
  }
  %1: float32(8,) = result(%0) number 0
  return %1
}
)");
  EXPECT_EQ(table.size(), 60);
}

TEST_F(Loops, OfUnrelatedArraysAreSplitIntoKernels) {
  iterate({input({100}), input({77})}, [&](auto& state, int) {
    for (operand& each : state) each = apply(op::sin, {each});
  });
  EXPECT_EQ(loops_in_one_kernel(), 0);
  EXPECT_TRUE(run(compiler::split_into_kernels));
  EXPECT_EQ(loops_in_one_kernel(), 2);
}

TEST_F(Loops, WithAReductionStayAndSayWhy) {
  iterate({input({100})}, [&](auto& state, int) { state[0] = apply(op::divide, {state[0], sum(state[0])}); });
  std::string dump;
  compiler::optimise(*this, {[](const ir::loop&) { return "it is no stencil"; }, &first_merges}, &dump);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "split-into-kernels: %0 stays, because it has a reduction", dump);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "split-components: %0 stays, because its largest array has no short",
                      dump);
  EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, "after split", dump);
}

TEST_F(Loops, OfVectorsAreSplitIntoComponents) {
  iterate({input({100, 3})}, [&](auto& state, int) {
    operand first_column = state[0];
    ir::axis_list axes = first_column.view.layout->axes();
    axes[1].stride = 0;
    first_column.view.layout = ir::intern(axes);
    state[0] = apply(op::multiply, {state[0], first_column});
  });
  EXPECT_FALSE(run(compiler::split_into_kernels));
  EXPECT_TRUE(run(compiler::split_components));
  ASSERT_EQ(loops_in_one_kernel(), 1);
  EXPECT_EQ(graph.loops[0]->state, 3);
}

TEST_F(Loops, OfTwoGridsAreSplitIntoStencils) {
  iterate({input({100}), input({300})}, [&](auto& state, int) {
    for (operand& each : state) each = smoothed(each);
  });
  const auto only_single_fields = [](const ir::loop& loop) { return loop.state == 1 ? "" : "it has two grids"; };
  EXPECT_TRUE(compiler::split_into_stencils(*this, {only_single_fields, &first_merges}));
  EXPECT_EQ(count(op::loop), 2);
}

TEST_F(Loops, InTwoOrdersAreAligned) {
  iterate({input({40, 50}), input({50, 40})}, [&](auto& state, int) {
    state[0] = apply(op::add, {state[0], transposed(state[1])});
    state[1] = apply(op::subtract, {state[1], transposed(state[0])});
  });
  EXPECT_FALSE(run(compiler::split_into_kernels));
  EXPECT_TRUE(run(compiler::align_axes));
  EXPECT_EQ(loops_in_one_kernel(), 1);
  EXPECT_EQ(count(op::cast), 2);  // there and back
}

TEST_F(Loops, OfSlicesBecomeAStage) {
  iterate({input({100})}, [&](auto& state, int) { state[0] = smoothed(state[0]); });
  const compiler::stencil::step found = compiler::stencil::find_step(*graph.loops.at(0));
  EXPECT_EQ(found.stages.size(), 1);
  EXPECT_EQ(found.reach.before[compiler::stencil::x_axis], 1);
  EXPECT_EQ(found.reach.after[compiler::stencil::x_axis], 1);
}

}  // namespace
