// Small procedures for a grid of threads, on each GPU that is here and on one that the host plays.
#include "array/model_devices.hpp"
#include "codegen/emit/emit.hpp"
#include "ir/kernel/expand.hpp"
#include "runtime/registry.hpp"
#include "support/devices.hpp"

#include <numeric>

namespace lockstep::ir {
namespace {

using numbers = std::vector<std::uint32_t>;
constexpr int threads = 64;

class GpuProcedure : public testing::on_each_device {
protected:
  void SetUp() override {
    if (!is_emulated()) on_each_device::SetUp();
  }

  static bool is_emulated() { return std::string_view{GetParam()} == "emulated"; }
  static runtime::device& gpu() { return runtime::state_of(is_emulated() ? testing::emulated_gpu() : device()); }

  /// Returns what a grid leaves in its one array, which starts as 0, 1, 2, ...
  static numbers after(int blocks, int size, const std::function<void(pointer data, value size)>& body) {
    kernel_module module;
    procedure_builder entry{module, "lockstep_run", linkage::exported, threads};
    const pointer array = entry.pointer_parameter(uint32, "data");
    body(array, entry.parameter(int32, "size"));
    entry.finish();
    const compiler::dialect& language = compiler::find_dialect(gpu().target().dialect);
    const auto compiled = gpu().compile(emit_source(module, language, math_mode::strict), math_mode::strict);

    numbers data(size);
    std::iota(data.begin(), data.end(), 0);
    const std::size_t bytes = std::span{data}.size_bytes();
    const auto memory = gpu().allocate(bytes);
    std::vector<word> words(language.takes_buffers ? 2 : 1, to_word(memory->data()));
    words.push_back(size);
    runtime::stream& stream = gpu().default_stream();
    stream.upload(memory->data(), data.data(), bytes);
    stream.launch(compiled->function("lockstep_run"), blocks, threads, std::as_bytes(std::span{words}));
    stream.download(data.data(), memory->data(), bytes);
    return data;
  }

  static numbers tabulated(int size, const std::function<int(int)>& entry) {
    numbers made;
    for (int k = 0; k < size; ++k) made.push_back(entry(k));
    return made;
  }
};
LOCKSTEP_ON_DEVICES(GpuProcedure, "emulated", "cuda", "opencl");

TEST_P(GpuProcedure, CoversAnArrayInPacks) {
  constexpr int pack = 4, size = 1000;
  const numbers found = after(4, size, [](pointer data, value count) {
    const value first = opaque(block_index(int32) * threads + thread_index(int32)) * pack;
    exit_unless(first + pack < count);
    const pointer held = local_array(uint32, pack, "held"), reversed = local_array(uint32, pack, "reversed");
    copy_aligned(held, data + first, pack);
    for (const value k : unrolled(pack)) reversed[k] = reversed[k] + held[pack - 1 - k];
    copy_aligned(data + first, reversed, pack);
  });
  EXPECT_EQ(found, tabulated(size, [](int k) { return k < size - pack ? k ^ (pack - 1) : k; }));
}

TEST_P(GpuProcedure, ScansInSharedMemory) {
  const numbers found = after(2, 2 * threads, [](pointer data, value) {
    const pointer sums = shared_array(uint32, threads, "sums"), own = data + block_index(int32) * threads;
    const value thread = thread_index(int32);
    const place sum = variable(own[thread], "sum"), distance = variable(constant(int32, 1), "distance");
    forever([&] {
      leave_unless(distance < threads);
      sums[thread] = sum;
      block_barrier();
      when(thread >= distance, [&] { sum = sum + sums[thread - distance]; });
      block_barrier();
      distance = distance * 2;
    });
    own[thread] = sum;
  });
  EXPECT_EQ(found, tabulated(2 * threads, [](int k) { return (k % threads + 1) * (k + k / threads * threads) / 2; }));
}

TEST_P(GpuProcedure, Shuffles) {
  const int warp = gpu().target().warp_size;
  if (warp == 0) GTEST_SKIP() << "its threads cannot shuffle";
  const numbers found = after(1, threads, [](pointer data, value) {
    const place own = data[thread_index(int32)];
    const value x = own;
    own = shuffle_xor(x, 5) + 100 * shuffle_by(x, -2) + 10000 * shuffle_by(x, 3);
  });
  EXPECT_EQ(found, tabulated(threads, [&](int k) {
              return (k ^ 5) + 100 * (k % warp < 2 ? k : k - 2) + 10000 * (k % warp + 3 < warp ? k + 3 : k);
            }));
}

TEST_P(GpuProcedure, HasAtomicsInGlobalAndSharedMemory) {
  constexpr int blocks = 3, all = blocks * threads;
  const numbers found = after(blocks, 8, [](pointer data, value) {
    const pointer count = shared_array(uint32, 1, "count");
    const value thread = thread_index(uint32), number = block_index(uint32) * threads + thread;
    when(thread == 0, [&] { count[0] = 0; });
    block_barrier();
    atomic_add(data, atomic_add(count, 1));
    atomic_max(data + 1, number);
    when(atomic_compare_exchange(data + 2, 2, 1000) == 2, [&] { atomic_add(data + 3, 10); });
    atomic_add(data.as(uint64) + 2, constant_bits(uint64, word{1} << 31));
    atomic_max(data.as(uint64) + 3, convert(uint64, number) << 32);
  });
  EXPECT_EQ(found, (numbers{blocks * threads * (threads - 1) / 2, all - 1, 1000, 13, 4, 5 + all / 2, 0, all - 1}));
}

TEST_P(GpuProcedure, RunsCopiesOfAnElementsLoopUntilTheLastHasLeft) {
  program halvings;
  {
    builder into;
    std::array state{emit(prim::load, uint32), constant(uint32, 0)};
    into.open_loop({}, state);
    leave_unless(state[0] != 0);
    into.close_loop(std::array{state[0] >> 1, state[1] + 1});
    halvings = into.finish(std::span{state}.last(1));
  }
  const numbers found = after(1, 2 * threads, [&](pointer data, value) {
    const auto cell = [&](int copy) { return data[thread_index(int32) + copy * threads]; };
    const auto results = expand(halvings, 2, [&](auto&, int copy, auto) -> value { return cell(copy); });
    for (int copy = 0; copy < 2; ++copy) cell(copy) = results[copy][0];
  });
  EXPECT_EQ(found, tabulated(2 * threads, [](unsigned k) { return static_cast<int>(std::bit_width(k)); }));
}

}  // namespace
}  // namespace lockstep::ir
