// Where the builder puts instructions, what it refuses, and how they are printed.
#include "codegen/emit/emit.hpp"
#include "ir/kernel/expand.hpp"
#include "support/devices.hpp"

namespace lockstep::ir {
namespace {

/// Of a procedure with the parameters `data` and `n`.
kernel_module written(const std::function<void(pointer data, value n)>& body, int lanes = 1) {
  kernel_module module{lanes, bytes_of(int32)};
  procedure_builder made{module, "test", linkage::exported, lanes == 1 ? 32 : 0};
  const pointer data = made.pointer_parameter(int32, "data");
  body(data, made.parameter(int32, "n"));
  made.finish();
  return module;
}

std::string source_of(const kernel_module& module, std::string_view dialect) {
  return compiler::emit_source(module, compiler::find_dialect(dialect), math_mode::strict);
}

TEST(KernelBuilder, MovesExpressionsOutOfLoopsButNotOutOfBranches) {
  const kernel_module module = written([](pointer data, value n) {
    for (const value i : range{.to = n, .unroll = 2}) {
      data[i * 1 + 0] = n * n;
      const auto add_third = [&] {
        const value third = n / 3;
        data[i] = third + data[0];
      };
      when(i < n * n, [&] { data[i] = n / 3; }, add_third);
      [[maybe_unused]] const value unused = data[i + 1];
    }
  });
  EXPECT_EQ(to_string(module), R"(procedure test, 32 threads
  %data0: int32* = parameter
  %n1: int32 = parameter.1
  %4: int32 = multiply.exact %n1 %n1
  %i6: int32 = range.2 0 %n1 1
    write %data0 %i6 %4
    %8: bool = less %i6 %4
    branch %8
      %10: int32 = divide %n1 3
      write %data0 %i6 %10
    end
    otherwise
      %14: int32 = divide %n1 3
      %15: int32 = read %data0 0
      %16: int32 = add.exact %14 %15
      write %data0 %i6 %16
    end
  end
)");
}

TEST(KernelBuilder, BroadcastsScalarsThatMeetVectors) {
  const kernel_module module = written([](pointer data, value n) { data.write_vector(0, data.read_vector() & n); }, 4);
  EXPECT_EQ(to_string(module), R"(procedure test, 4 lanes
  %data0: int32* = parameter
  %n1: int32 = parameter.1
  %3: int32[] = read %data0 0
  %4: int32[] = broadcast %n1
  %5: int32[] = bit_and %3 %4
  write %data0 0 %5
)");
}

TEST(KernelBuilder, PrintsElementPrograms) {
  builder into;
  std::array state{emit(prim::load, float32, {}, 2)};
  into.open_loop(emit(prim::argument, int32), state);
  into.close_loop(std::array{state[0] * 0.5});
  EXPECT_EQ(to_string(into.finish(state)), R"(  %0: float32 = load.2
  %1: int32 = argument
  %2: float32 = carry %0
  %4: int32 = loop %1
    %5: float32 = multiply %2 0.5
    assign %2 %5
  end_loop
  result %2
)");
}

TEST(KernelBuilder, RefusesWhatHasNoMeaning) {
  const auto escapes = [](pointer data, value n) {
    value inside;
    when(n > 0, [&] { inside = data[0]; });
    data[1] = inside;
  };
  EXPECT_ERROR(internal_error, "after the end of its scope", written(escapes));
  EXPECT_ERROR(internal_error, "wrong type", written([](pointer data, value n) { data[0] = convert(int64, n); }));
  EXPECT_ERROR(internal_error, "one integer", written([](pointer data, value n) { data[n > 0] = n; }));
  EXPECT_ERROR(internal_error, "uint32 or uint64", written([](pointer data, value n) { atomic_add(data, n); }));
  EXPECT_ERROR(internal_error, "one boolean",
               written([](pointer data, value n) { when(data.read_vector() > n, [] {}); }, 4));
  EXPECT_ERROR(internal_error, "place of a scalar",
               written([](pointer data, value) { data[0] = data.read_vector(); }, 4));
}

TEST(Emitter, WrapsTheArithmeticOfElementsButNotThatOfPositions) {
  program doubling;
  {
    const builder into;
    const value x = emit(prim::parameter, int32);
    doubling = into.finish(std::array{x + x});
  }
  const std::string source =
      source_of(written([&](pointer data, value n) { data[n + n] = call_inline(doubling, std::array{n})[0]; }), "cuda");
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "= n_1 + n_1;", source);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "= i32(u32(n_1) + u32(n_1));", source);
}

TEST(Emitter, RefusesUnknownDialectsAndNodesThatADialectLacks) {
  const kernel_module shuffles = written([](pointer data, value n) { data[0] = shuffle_xor(n, 1); });
  EXPECT_ERROR(internal_error, "no dialect \"metal\"", source_of(shuffles, "metal"));
  EXPECT_ERROR(internal_error, "\"opencl\" has no shuffle_xor", source_of(shuffles, "opencl"));
  EXPECT_NO_THROW(source_of(shuffles, "hip"));
}

TEST(Emitter, NamesTypesByKindAndWidth) {
  EXPECT_EQ(compiler::type_name(bool_), "bool");
  EXPECT_EQ(compiler::type_name(int8), "i8");
  EXPECT_EQ(compiler::type_name(uint64), "u64");
  EXPECT_EQ(compiler::type_name(float32), "f32");
}

}  // namespace
}  // namespace lockstep::ir
