// The C++ spelling of sorts, scans and histograms, and the work that they do. tests/python compares their values.
#include "array/support.hpp"
#include "ir/graph/routine.hpp"

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;

using Order = on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Order);

TEST_P(Order, ReadsAsInTheManual) {
  const array energy = asarray({0.9, 0.1, 0.5, 0.6});
  const auto [counts, edges] = ls::histogram(energy, {.count = 2, .range = {{0, 1}}});
  EXPECT_SAME(counts, asarray<std::int64_t>({1, 3}));
  EXPECT_SAME(edges, asarray({0.0, 0.5, 1.0}));
  EXPECT_SAME(ls::argsort(energy, -1, ls::sort_order::descending), asarray<std::int64_t>({0, 3, 2, 1}));
  EXPECT_SAME(ls::accumulate(ls::combiner::minimum, energy), asarray({0.9, 0.1, 0.1, 0.1}));
  EXPECT_EQ(ls::quantile(energy, 0.5, {}, false, {.method = ls::quantile_method::lower}).item<double>(), 0.5);
}

TEST_P(Order, ReadsBackNothingButASize) {
  const array a = ls::eval(ls::arange(5000.0));
  array result;
  EXPECT_EQ(counted([&] { result = ls::histogram(ls::cumsum(ls::sort(a))).counts + ls::median(a); }).bytes_to_host, 0);
  EXPECT_EQ(counted([&] { result = ls::extract(a > 7, a); }).bytes_to_host, 8);
}

TEST(Routines, ShowTheirAttributesAndKeepThemInTheirKeys) {
  namespace kind = ls::ir::routine_kind;
  const auto key_of = [](const kind::any& asked) {
    std::string key;
    ls::ir::routine{asked}.append_key(key);
    return key;
  };
  EXPECT_EQ(to_string(ls::ir::routine{kind::scan{ls::combiner::minimum, 1}}), "scan(how=minimum, axis=1)");
  EXPECT_EQ(to_string(ls::ir::routine{kind::library_fft{ls::ir::transform::to_real, 1, 1, {4, 6}}}),
            "fft(library=true, what=to_real, outer=1, lengths=[4, 6], inner=1)");
  EXPECT_EQ(key_of(kind::sort{true, false, false}), key_of(kind::sort{true, false, false}));
  EXPECT_NE(key_of(kind::sort{true, false, false}), key_of(kind::sort{false, true, false}));
  EXPECT_NE(key_of(kind::find_bins{}), key_of(kind::count_bins{}));
}

}  // namespace
