// Each error names its cause and a remedy, and the program can go on.
#include "array/support.hpp"

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;

using BadInput = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(BadInput);

TEST_P(BadInput, MismatchedShapes) {
  const array a = ls::ones({3, 4}) * 2, b = ls::ones(5);
  EXPECT_ERROR(ls::value_error, "shapes (3, 4) and (5,) do not broadcast: axis -1 has 4 and 5 elements; make them",
               a + b);
  EXPECT_ERROR(ls::value_error, "write a = a op b", a[0] += a);
  EXPECT_ERROR(ls::value_error, "cannot be written to elements of shape (4,)", a[0] = b);
  EXPECT_ERROR(ls::value_error, "pass -1", ls::reshape(a, {5, 2}));
  EXPECT_ERROR(ls::value_error, "all must be equally long", asarray({{1, 2, 3}, {3, 4}}));
  EXPECT_ERROR(ls::value_error, "is not one number", a.item<double>());
  EXPECT_ERROR(ls::value_error, "no elements to choose from", ls::max(ls::zeros(0)));
  EXPECT_ERROR(ls::index_error, "index 3 is outside axis 0", a[3]);
  EXPECT_ERROR(ls::index_error, "there is no axis 2", ls::sum(a, 2));
  EXPECT_EQ(ls::sum(a).item<int>(), 24);
}

TEST_P(BadInput, ImpossibleSizes) {
  constexpr std::int64_t large = std::int64_t{1} << 40;
  EXPECT_ERROR(ls::value_error, "negative extent", ls::zeros({3, -1}));
  EXPECT_ERROR(ls::value_error, "check the extents for an overflow", ls::zeros({large, large}));
  EXPECT_ERROR(ls::value_error, "check the bounds and the step", ls::arange(0, 1e300, 1e-300));
  EXPECT_ERROR(ls::value_error, "broadcast to more than 2^56",
               ls::arange(large)(ls::all, ls::newaxis) + ls::arange(large));
  EXPECT_ERROR(ls::out_of_memory, "takes 8.00 TiB", ls::zeros(large));
  EXPECT_ERROR(ls::out_of_memory, "8.00 TiB", ls::eval(ls::random::default_rng(1).random(large)));
  EXPECT_EQ(ls::sum(ls::ones(3)).item<int>(), 3);
}

TEST_P(BadInput, WrongTypes) {
  const array bytes = asarray<std::uint8_t>({1, 2});
  EXPECT_ERROR(ls::overflow_error, "300 does not fit uint8; use a wider type", bytes + 300);
  EXPECT_ERROR(ls::type_error, "the result is float64", bytes *= 0.5);
  EXPECT_ERROR(ls::type_error, "ls::astype", ls::ones(2) << 1);
  EXPECT_ERROR(ls::overflow_error, "does not fit int32", asarray({1e10}).item<int>());
  EXPECT_ERROR(ls::value_error, "read-only", ls::broadcast_to(ls::ones(2), {2, 2}) += 1.0);
  EXPECT_ERROR(ls::value_error, "has no value", ls::ones(2) + array{});
  EXPECT_SAME(bytes, asarray<std::uint8_t>({1, 2}));
}

TEST_P(BadInput, MixedDevices) {
  const ls::device other{device().id() == "cpu" ? "reference" : "cpu"};
  const array there = ls::eval(ls::ones(2, ls::float64, other)), here = ls::ones(2) + 1;
  EXPECT_ERROR(ls::value_error, "move one with ls::to_device", here + there);
  EXPECT_ERROR(ls::value_error, "move one with ls::to_device", there += here);
}

TEST_P(BadInput, ExhaustedMemoryLosesNothing) {
  constexpr std::int64_t size = 1 << 20, bytes = 8 * size;
  ls::synchronize();
  const std::size_t limit = device().memory_limit();
  device().set_memory_limit(ls::stats().bytes_in_use + 3 * bytes + bytes / 2);
  const array kept = ls::eval(ls::ones(size));
  array ballast = ls::eval(ls::zeros(2 * size));
  kept += 1;
  const array wanted = kept * 3;
  EXPECT_ERROR(ls::out_of_memory, "8.00 MiB", ls::eval(wanted));
  ballast = {};
  EXPECT_EQ(wanted[5].item<int>(), 6);
  EXPECT_EQ(kept[5].item<int>(), 2);
  device().set_memory_limit(limit);
}

TEST(MissingCompiler, IsInterpretedWithAWarningOrIsAnError) {
  const on_device cpu{ls::device{"cpu"}};
  const std::string usual = ls::get_host_compiler();
  const auto program = [] {
    return ls::max(ls::erfc(ls::zeros(4'000'000)) * 3 - ls::asinh(ls::zeros(4'000'000))).item<double>();
  };
  ls::set_host_compiler("no-such-compiler");
  {
    const always_compile always{true};
    EXPECT_ERROR(ls::missing_compiler, "apt install g++", program());
  }
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(program(), 3);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "arrays are interpreted", ::testing::internal::GetCapturedStderr());
  ls::set_host_compiler(usual);
  EXPECT_EQ(counted([&] { EXPECT_EQ(program(), 3); }).operations_interpreted, 0);
}

}  // namespace
