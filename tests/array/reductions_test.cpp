#include "array/support.hpp"

#include <bit>
#include <span>

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

using Reductions = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Reductions);

/// The order that the manual promises.
float tree_sum(std::span<const float> terms) {
  if (terms.size() == 1) return terms[0];
  const std::size_t half = std::bit_floor(terms.size() - 1);
  return tree_sum(terms.first(half)) + tree_sum(terms.subspan(half));
}

TEST_P(Reductions, SumAsABinaryTree) {
  const auto rng = ls::random::default_rng(3);
  for (const int size : {1, 2, 3, 31, 64, 1000, 4097, 300'001}) {
    const array a = ls::eval(rng.standard_normal(size, ls::float32));
    EXPECT_SAME(ls::sum(a), asarray({tree_sum(ls::to_vector<float>(a))})[0]) << size;
  }
}

TEST_P(Reductions, KeepThatOrderAlongAnyAxisAndLayout) {
  for (const auto& [rows, columns] : {std::pair{5, 3}, {3000, 7}, {9, 20000}, {257, 513}}) {
    const array a = ls::eval(ls::random::default_rng(rows).standard_normal({rows, columns}, ls::float32));
    const array turned = ls::eval(ls::copy(ls::transpose(a)));
    const std::vector<float> elements = ls::to_vector<float>(turned);
    std::vector<float> expected;
    for (int column = 0; column < columns; ++column)
      expected.push_back(tree_sum(std::span{elements}.subspan(std::size_t{1} * column * rows, rows)));
    EXPECT_SAME(ls::sum(a, 0), asarray(expected));
    EXPECT_SAME(ls::sum(turned, 1), asarray(expected));
    EXPECT_SAME(ls::sum(ls::transpose(a)), asarray({tree_sum(elements)})[0]);
  }
}

TEST_P(Reductions, TakeAxesAsNumPyDoes) {
  const array a = ls::reshape(ls::arange(12), {2, 3, 2});
  EXPECT_SAME(ls::sum(a, {0, -1}), asarray<std::int64_t>({14, 22, 30}));
  EXPECT_SAME(ls::max(a, 1), asarray<std::int64_t>({{4, 5}, {10, 11}}));
  EXPECT_SAME(ls::mean(a[1], 0, ls::keepdims), ls::reshape(asarray({8.0, 9.0}), {1, 2}));
  EXPECT_SAME(ls::prod(a[1], 1), asarray<std::int64_t>({42, 72, 110}));
  EXPECT_SAME(ls::all(a[0] > 0, 0), asarray({false, true}));
  EXPECT_EQ(ls::var(a[0][0], ls::all, false, 1).item<double>(), 0.5);
}

TEST_P(Reductions, HandleTiesNaNsAndNothing) {
  EXPECT_EQ(ls::argmax(asarray({1, 5, 5, 2})).item<int>(), 1);
  EXPECT_EQ(ls::argmin(asarray({1.0, nan, 0.0, nan})).item<int>(), 1);
  EXPECT_SAME(ls::max(asarray({1.0, nan, 2.0})), asarray({nan})[0]);
  EXPECT_SAME(ls::sum(ls::zeros({0, 2}), 0), asarray({0.0, 0.0}));
  EXPECT_TRUE(ls::all(ls::zeros(0)));
  EXPECT_FALSE(ls::any(ls::zeros(0)));
  EXPECT_EQ(ls::sum(ls::full(1000, 127, ls::int8)).item<int>(), 127000);
}

TEST_P(Reductions, ScaleProductsThatLeaveTheRangeInsideTheTree) {
  // The running product goes from 2^-80 to 2^80 and back, and its sign changes in each period.
  const std::vector<float> period{-0x1p-80F, 1, 0x1p80F, 0x1p80F, 0x1p-80F, 0x1p-80F, 0x1p80F};
  std::vector<float> factors, running;
  for (float product = 1; factors.size() < 3000; running.push_back(product))
    product *= factors.emplace_back(period[factors.size() % period.size()]);
  const array a = asarray(factors), expected = asarray(running);
  EXPECT_SAME(ls::prod(a), expected[-1]);
  EXPECT_SAME(ls::cumprod(a), expected);
  EXPECT_TRUE(ls::all(ls::cumprod(ls::astype(a, ls::complex64)) == expected));
}

TEST_P(Reductions, TakeNumPysKeywords) {
  const array a = asarray({{1.0, -2.0, 4.0}, {-8.0, -16.0, -32.0}}), positive = a > 0;
  EXPECT_SAME(ls::sum(a, 1, {.where = positive, .initial = 10}), asarray({15.0, 10.0}));
  EXPECT_SAME(ls::prod(a, 1, {.keepdims = true, .where = positive, .initial = 3}), asarray({{12.0}, {3.0}}));
  EXPECT_SAME(ls::min(a, 1, {.where = positive, .initial = 99}), asarray({1.0, 99.0}));
  EXPECT_SAME(ls::max(a, 1, {.initial = -9}), asarray({4.0, -8.0}));
  EXPECT_SAME(ls::max(ls::zeros({2, 0}), 1, {.initial = -0.0}), asarray({-0.0, -0.0}));
  EXPECT_SAME(ls::sum(a, 0, {.dtype = ls::uint8, .where = positive}), asarray<std::uint8_t>({1, 0, 4}));
  EXPECT_SAME(ls::any(positive, 1, {.where = asarray({false, true, false})}), asarray({false, false}));
  EXPECT_SAME(ls::all(positive, 1, {.where = asarray({true, false, true})}), asarray({true, false}));
  EXPECT_SAME(ls::bitwise_and_reduce(asarray<std::uint8_t>({{0xF7, 0}}), 1, {.where = asarray({true, false})}),
              asarray<std::uint8_t>({0xF7}));
  EXPECT_EQ(ls::mean(a, ls::all, {.where = positive}).item<double>(), 2.5);
  EXPECT_EQ(ls::var(a, ls::all, {.where = positive, .correction = 1}).item<double>(), 4.5);
  EXPECT_EQ(ls::stddev(a, ls::all, {.where = positive, .mean = 2.5}).item<double>(), 1.5);
  EXPECT_THROW((void)ls::min(a, 1, {.where = positive}), ls::value_error);
  EXPECT_THROW((void)ls::mean(a, 1, {.initial = 1}), ls::value_error);
}

TEST_P(Reductions, SkipNansWithNumPysKeywords) {
  const array a = asarray({1.0, nan, 3.0, 100.0}), chosen = asarray({true, true, true, false});
  const ls::reduction_options from_two{.where = chosen, .initial = ls::full({}, 2.0)};
  EXPECT_EQ(ls::nansum(a, 0, from_two).item<double>(), 6);
  EXPECT_EQ(ls::nanprod(a, 0, from_two).item<double>(), 6);
  EXPECT_EQ(ls::nanmin(a, 0, from_two).item<double>(), 1);
  EXPECT_EQ(ls::nanmax(a, 0, from_two).item<double>(), 3);
  EXPECT_SAME(ls::nanmean(a, 0, {.keepdims = true, .dtype = ls::float32, .where = chosen}), asarray({2.0F}));
  EXPECT_EQ(ls::nanvar(a, 0, {.where = chosen, .mean = 0}).item<double>(), 5);
  EXPECT_EQ(ls::nanstd(a, 0, {.where = chosen}).item<double>(), 1);
}

TEST_P(Reductions, AnInitialFactorBringsAProductBackIntoRange) {
  EXPECT_EQ(ls::prod(asarray({0x1p100F, 0x1p100F}), 0, {.initial = 0x1p-120}).item<float>(), 0x1p80F);
}

using CompiledReductions = compiled_on_each_device;
LOCKSTEP_ON_DEVICES(CompiledReductions, "cpu", "cuda");

TEST_P(CompiledReductions, StoreNoneOfTheirTerms) {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 3;
  const std::int64_t before = ls::stats().bytes_in_use;
  const ls::statistics counts =
      counted([&] { EXPECT_EQ(ls::sum(ls::arange(size) & 1).item<std::int64_t>(), size / 2); });
  EXPECT_LT(counts.peak_bytes_in_use - before, size / 1000);
}

}  // namespace
