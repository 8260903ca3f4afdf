#include "array/support.hpp"

#include <complex>

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;
using ls::slice;

using Views = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Views);

array numbers(const ls::shape& extents) {
  return ls::reshape(ls::arange(ls::zeros(extents).size(), ls::int32), extents);
}

TEST_P(Views, IndexAsNumPyDoes) {
  const array a = numbers({3, 4});
  EXPECT_SAME(a(-1, slice{1, 100}), asarray({9, 10, 11}));
  EXPECT_SAME(a(slice{{}, {}, -2}, slice{3, 0, -2}), asarray({{11, 9}, {3, 1}}));
  EXPECT_SAME(a(ls::ellipsis, 1, ls::newaxis), asarray({{1}, {5}, {9}}));
  EXPECT_SAME(ls::ravel(ls::transpose(a))[slice{2, 5}], asarray({8, 1, 5}));
  EXPECT_EQ(a(slice{2, 1}).shape(), (ls::shape{0, 4}));
  EXPECT_EQ(ls::reshape(a, {2, -1, 2}).shape(), (ls::shape{2, 3, 2}));
}

TEST_P(Views, ShareTheirElements) {
  const array a = ls::zeros({2, 3}, ls::int32), column = a(ls::all, 1), duplicate = ls::copy(a);
  array other_name = a;
  ls::transpose(a)[1] = asarray({7, 8});
  other_name += 1;
  other_name = other_name + 100;
  EXPECT_SAME(column, asarray({8, 9}));
  EXPECT_SAME(a, asarray({{1, 8, 1}, {1, 9, 1}}));
  EXPECT_SAME(duplicate, asarray({{0, 0, 0}, {0, 0, 0}}));
}

TEST_P(Views, OfOneElementStayLiveButAnArrayKeepsTheValue) {
  const array x = asarray({1, 2, 3});
  const ls::view live = x[0];
  const array kept = x[0], without_axes = x(0, ls::ellipsis);
  array assigned;
  assigned = x[0];
  std::vector<array> history;
  for (int step = 0; step < 2; ++step) {
    history.push_back(x[0]);
    history.push_back(live);
    x += 10;
  }
  EXPECT_SAME(ls::stack({kept, assigned, without_axes, live}), asarray({1, 1, 21, 21}));
  EXPECT_SAME(ls::stack(history), asarray({1, 1, 11, 11}));

  const array first = x[0];
  live = x[1];
  x[1] = first;
  first += 100;
  x[2] += 1;
  ls::reshape(live, {1}) *= 2;
  EXPECT_SAME(x, asarray({44, 21, 24}));
}

TEST_P(Views, OfComplexPartsShareTheirElements) {
  using number = std::complex<double>;
  const array z = asarray({number{1, 2}, number{3, 4}}), x = z.real(), duplicate = ls::real(z), first = z[0].real();
  z += x;
  z.imag()[1] = 9;
  x *= 2;
  EXPECT_SAME(z, asarray({number{4, 2}, number{12, 9}}));
  EXPECT_SAME(x, asarray({4.0, 12.0}));
  EXPECT_SAME(duplicate, asarray({1.0, 3.0}));
  EXPECT_EQ(first.item<double>(), 1);
}

TEST_P(Views, OfAResultFollowItsOperandsOrder) {
  const array columns = ls::transpose(numbers({2, 3})), doubled = columns * 2;
  const std::vector<std::int64_t> in_c_order{2, 1}, in_fortran_order{1, 3};
  for (const array& each :
       {doubled, ls::zeros_like(columns), ls::astype(columns, ls::float32), ls::copy(columns, ls::storage_order::keep)})
    EXPECT_EQ(ls::strides_of(each), in_fortran_order);
  EXPECT_EQ(ls::strides_of(ls::copy(columns)), in_c_order);
  ls::ravel(doubled, ls::storage_order::keep)[1] = -1;
  ls::ravel(doubled)[0] = -2;
  EXPECT_SAME(doubled, asarray({{0, 6}, {-1, 8}, {4, 10}}));
}

TEST_P(Views, AreReadAsTheyWereWhenTheReadWasWritten) {
  const array a = asarray({1.0, 2.0, 3.0}), doubled = a * 2;
  a[0] = 10;
  const array later = a + 1;
  a *= -1;
  EXPECT_SAME(doubled, asarray({2.0, 4.0, 6.0}));
  EXPECT_SAME(later, asarray({11.0, 3.0, 4.0}));
  EXPECT_SAME(a, asarray({-10.0, -2.0, -3.0}));
}

TEST_P(Views, OfATemporaryOutliveItsUse) {
  array a = asarray({1.0, 2.0}) * 2;
  const array first = a[slice{0, 1}], result = std::move(a) + 1;
  EXPECT_SAME(first, asarray({2.0}));
  EXPECT_SAME(result, asarray({3.0, 5.0}));
}

TEST_P(Views, MayOverlapWhatIsWrittenToThem) {
  const array a = ls::eval(numbers(5)), square = ls::eval(numbers({2, 2}));
  a[slice{1, ls::end}] += a[slice{0, -1}];
  EXPECT_SAME(a, asarray({0, 1, 3, 5, 7}));
  a[ls::all] = a[slice{{}, {}, -1}];
  EXPECT_SAME(a, asarray({7, 5, 3, 1, 0}));
  square += ls::transpose(square);
  EXPECT_SAME(square, asarray({{0, 3}, {3, 6}}));
}

using CompiledViews = compiled_on_each_device;
LOCKSTEP_ON_COMPILING_DEVICES(CompiledViews);

TEST_P(CompiledViews, TransposeLongRows) {
  EXPECT_TRUE(matches_reference([] {
    const array a = ls::eval(numbers({2, 333, 70})), turned = ls::transpose(a, {0, 2, 1}),
                sum = turned + numbers({70, 333});
    turned += sum;
    return std::vector{sum, a};
  }));
}

TEST_P(CompiledViews, AnArrayThatIsWrittenPieceByPieceIsNotClearedFirst) {
  const array piece = ls::eval(ls::ones(10));
  const auto join = [&](int second) {
    const array whole = ls::empty(20);
    whole[slice{0, 10}] = piece;
    whole[slice{second, second + 10}] = piece * 2;
    return ls::eval(whole);
  };
  EXPECT_EQ(counted([&] { EXPECT_EQ(ls::to_vector<double>(join(10))[19], 2); }).launches, 1);
  EXPECT_EQ(ls::to_vector<double>(join(9))[19], 0);
}

TEST_P(CompiledViews, WritingASliceCostsTheSlice) {
  const array a = ls::eval(ls::ones({1000, 1000}));
  const std::int64_t before = ls::stats().bytes_in_use;
  const ls::statistics counts = counted([&] { a[3] = a[500] * 2; });
  EXPECT_EQ(counts.launches, 1);
  EXPECT_EQ(counts.bytes_on_device, 0);
  EXPECT_EQ(counts.peak_bytes_in_use, before);
  EXPECT_EQ(ls::sum(a).item<double>(), 1001000);
}

TEST_P(CompiledViews, ReachPastTwoToThe32) {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 4;
  if (device().properties().memory_bytes < 3 * std::size_t{size}) GTEST_SKIP() << "the device has too little memory";
  const array a = ls::eval(ls::astype(ls::arange(size) >> 31, ls::uint8));
  a[-1] = 9;
  EXPECT_SAME(a[slice{-6, ls::end}], asarray<std::uint8_t>({1, 1, 2, 2, 2, 9}));
  EXPECT_SAME(a[slice{{}, {}, -(size / 2)}] + 1, asarray<std::uint8_t>({10, 2}));
  EXPECT_EQ(ls::argmax(a).item<std::int64_t>(), size - 1);
}

TEST_P(Views, MoveBetweenDevices) {
  const array a = ls::transpose(numbers({2, 2})), there = ls::to_device(a, ls::device{"cpu"});
  EXPECT_EQ(there.device().id(), "cpu");
  EXPECT_SAME(ls::to_device(there + 1, device()), asarray({{1, 3}, {2, 4}}));
}

}  // namespace
