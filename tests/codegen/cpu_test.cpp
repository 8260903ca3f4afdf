// Small procedures with vectors, compiled for this processor and called.
#include "codegen/emit/emit.hpp"
#include "ir/kernel/expand.hpp"
#include "runtime/registry.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace lockstep::ir {
namespace {

using numbers = std::vector<std::uint32_t>;
constexpr int lanes = 4;

/// Returns what a procedure leaves in its one array.
numbers after(numbers data, const std::function<void(kernel_module&, pointer)>& body) {
  kernel_module module{lanes, bytes_of(uint32)};
  procedure_builder entry{module, "test"};
  body(module, entry.pointer_parameter(uint32, "data"));
  entry.finish();
  const auto compiled =
      runtime::state_of(device{"cpu"})
          .compile(emit_source(module, compiler::vector_dialect, math_mode::strict), math_mode::strict);
  reinterpret_cast<void (*)(std::uint32_t*)>(compiled->function("test"))(data.data());
  return data;
}

numbers counting(int size) {
  numbers made(size);
  std::iota(made.begin(), made.end(), 0);
  return made;
}

TEST(CpuProcedure, MovesNumbersAcrossLanes) {
  const numbers found = after(counting(20), [](kernel_module&, pointer data) {
    prefetch(data + 1000);
    const value a = data.read_vector(1), b = data.read_vector(5);
    data.write_vector(0, even_lanes(a, b));
    data.stream_vector(4, odd_lanes(a, b));
    data.write_vector(9, lane_index(uint32) * first_lane(b));
    data[8] = convert(uint32, any_lane(a == 4)) + 2 * convert(uint32, any_lane(a == 5));
    data.write_vector(13, 7);
  });
  EXPECT_EQ(found, (numbers{1, 3, 5, 7, 2, 4, 6, 8, 1, 0, 5, 10, 15, 7, 7, 7, 7, 17, 18, 19}));
}

TEST(CpuProcedure, LoopsBranchesAndInvokesOthers) {
  const numbers found = after({27, 0, 0, 0, 0, 0}, [](kernel_module& module, pointer data) {
    std::vector<int> helpers;
    for (const linkage kind : {linkage::inlined, linkage::outlined}) {
      procedure_builder add{module, "add" + std::to_string(helpers.size()), kind};
      const pointer total = add.pointer_parameter(uint32, "total", memory_space::local);
      total[0] = total[0] + add.parameter(uint32, "amount");
      helpers.push_back(add.finish());
    }
    const pointer counts = local_array(uint32, 2, "counts");
    const place n = variable(data.read_constant(), "n");
    forever([&] {
      leave_unless(n != 1);
      const value is_odd = n % 2 == 1;
      when_rarely(is_odd, [&] { n = 3 * n + 1; }, [&] { n = n / 2; });
      invoke_procedure(helpers[0], {counts.address, constant(uint32, 1)});
      invoke_procedure(helpers[1], {(counts + 1).address, convert(uint32, is_odd)});
    });
    for (const value k : range{.from = 1, .to = 5, .step = 2}) data[k] = counts[k / 2];
    data.as(uint8)[4 * 4] = 9;
    exit_unless(counts[0] == 0);
    data[5] = 1;
  });
  EXPECT_EQ(found, (numbers{27, 111, 0, 41, 9, 0}));
}

TEST(CpuProcedure, HasAtomics) {
  const numbers found = after({5, 5, 5, 5, 0, 0, 0, 0}, [](kernel_module&, pointer data) {
    data[4] = atomic_add(data, 2);
    data[5] = atomic_max(data + 1, 9);
    data[6] = atomic_compare_exchange(data + 2, 5, 1);
    data[7] = atomic_compare_exchange(data + 3, 4, 1);
  });
  EXPECT_EQ(found, (numbers{7, 9, 1, 5, 5, 5, 5, 5}));
}

TEST(CpuProcedure, KeepsTheStateOfLanesThatHaveLeftAnElementsLoop) {
  program fibonacci;  // the first number of the sequence that reaches its element
  {
    builder into;
    const value limit = emit(prim::load, uint32);
    std::array state{constant(uint32, 0), constant(uint32, 1)};
    into.open_loop({}, state);
    leave_unless(state[0] < limit);
    into.close_loop(std::array{state[1], state[0] + state[1]});
    fibonacci = into.finish(std::span{state}.first(1));
  }
  const numbers found = after({0, 1, 4, 100, 6, 1000, 2, 22}, [&](kernel_module&, pointer data) {
    const auto results = expand(fibonacci, 2, [&](auto&, int copy, auto) { return data.read_vector(copy * lanes); });
    for (int copy = 0; copy < 2; ++copy) data.write_vector(copy * lanes, results[copy][0]);
  });
  EXPECT_EQ(found, (numbers{0, 1, 5, 144, 8, 1597, 2, 34}));
}

}  // namespace
}  // namespace lockstep::ir
