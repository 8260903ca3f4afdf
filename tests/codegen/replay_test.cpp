// The tasks of a launch on a CPU can be kept in a command list, and run again and again.
#include "codegen/kernel_writer.hpp"
#include "runtime/registry.hpp"

#include <gtest/gtest.h>

namespace lockstep::compiler {
namespace {

/// `x += step`, and `total = sum(x)`, where `step` is one number in memory.
task add_and_sum(std::int64_t size) {
  const ir::builder into;
  const ir::value sum = emit(ir::prim::load, int32, {}, 0) + emit(ir::prim::load, int32, {}, 1);
  emit(ir::prim::store, int32, {sum}, 2);
  ir::reduction total;
  total.add(ir::op::sum, std::array{ir::element{sum}});
  task work{};
  work.code.body = into.finish(total.leaves());
  work.code.accesses = {{int32}, {int32}, {.type = int32, .written = true}};
  work.code.combine = total.combine();
  work.code.identity = total.identity();
  const ir::piecewise dense{{size, 0, 1}}, repeated{{size, 0, 0}};
  work.over.kept = {1, {1}, {3, {ir::piecewise{{1, 0, 1}}}}};
  work.over.reduced = {size, {size}, {{dense}, {repeated}, {dense}}};
  work.result_strides = {1};
  return work;
}

TEST(RecordedTasks, ReadMemoryAnewEachTimeAndOutliveTheirSchedule) {
  runtime::device& cpu = runtime::state_of(device{"cpu"});
  for (const int size : {64, 100}) {
    std::vector<int> x(size);
    int step = 0, total = 0;
    runtime::command_list recorded;
    {
      const auto how = schedule_simd(add_and_sum(size), cpu.target());
      const entry_points entry = how->find(*cpu.compile(how->source(math_mode::strict), math_mode::strict));
      const ir::word data = ir::to_word(x.data());
      how->launch(recorded, entry, std::array{data, ir::to_word(&step), data, ir::to_word(&total), ir::word{0}});
    }
    ASSERT_EQ(recorded.task_groups().size(), 1);
    ASSERT_EQ(recorded.task_groups()[0].count, 1);
    for (step = 1; step <= 10; ++step) recorded.task_groups()[0].task(0);
    EXPECT_EQ(x, std::vector(size, 55));
    EXPECT_EQ(total, 55 * size);
  }
}

}  // namespace
}  // namespace lockstep::compiler
