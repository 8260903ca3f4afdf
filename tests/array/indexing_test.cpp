// Arrays as subscripts.
#include "array/support.hpp"

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;
using ls::slice;

using Indexing = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Indexing);

array cube() { return ls::reshape(ls::arange(24, ls::int32), {2, 3, 4}); }

TEST_P(Indexing, PlacesTheAxesOfIndicesAsNumPyDoes) {
  const array a = cube(), i = asarray({1, -1}), column = asarray({{0}, {1}});
  EXPECT_SAME(a(0, ls::all, i), asarray({{1, 5, 9}, {3, 7, 11}}));
  EXPECT_SAME(a(ls::all, i, i), asarray({{5, 11}, {17, 23}}));
  EXPECT_SAME(a(column, 2, i), asarray({{9, 11}, {21, 23}}));
  EXPECT_SAME(a(1, i, slice{{}, {}, -3}), asarray({{19, 16}, {23, 20}}));
  EXPECT_SAME(a[a % 11 == 0], asarray({0, 11, 22}));
  EXPECT_SAME(a(ls::all, a[0] > 9), asarray({{10, 11}, {22, 23}}));
  EXPECT_SAME(ls::take(a, asarray({25, -30}), {}, ls::index_mode::wrap), asarray({1, 18}));
  EXPECT_SAME(ls::take_along_axis(a[0], asarray({{3}, {0}, {1}})), asarray({{3}, {4}, {9}}));
}

TEST_P(Indexing, WritesThroughASelection) {
  const array a = ls::zeros(5, ls::int32), twice = asarray({1, 3, 1});
  a[twice] = asarray({7, 8, 9});
  a[twice] += 1;
  EXPECT_SAME(a, asarray({0, 10, 0, 9, 0}));
  ls::scatter_add(a[slice{{}, {}, -1}], {twice}, 100);
  a[a == 0] = -1;
  const auto copied = a[twice];
  copied += 1;
  EXPECT_SAME(a, asarray({-1, 110, -1, 209, -1}));
  a[ls::all] = a[asarray({3, 0, 1, 1, 0})];
  EXPECT_SAME(a, asarray({209, -1, 110, 110, -1}));
}

TEST_P(Indexing, ABadReadThrowsFromAllThatIsMadeOfIt) {
  const array a = ls::arange(5), bad = a[asarray({1, 5})], good = a[asarray({4})], derived = ls::sum(bad * 2);
  EXPECT_EQ(good.item<int>(), 4);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_ERROR(ls::index_error, "index 5 is outside axis 0 of shape (5,)", ls::to_vector<int>(bad));
    EXPECT_ERROR(ls::index_error, "index 5", derived.item<int>());
    EXPECT_ERROR(ls::index_error, "index 5", (bad[0] + 1).item<int>());
  }
  const array part = ls::copy(a[asarray({0, -6})][0]);
  EXPECT_ERROR(ls::index_error, "index -6", part.item<int>());
  bad[ls::all] = 3;
  EXPECT_EQ(bad[1].item<int>(), 3);
}

TEST_P(Indexing, ABadWriteChangesNothingAndThrowsOnce) {
  const array a = ls::ones(4);
  a[asarray({0, 1 << 30})] = 7;
  EXPECT_ERROR(ls::index_error, "index 1073741824", ls::synchronize());
  ls::scatter_add(a, {asarray({2, -5})}, 1);
  EXPECT_ERROR(ls::index_error, "ls::scatter_add: index -5", a[0].item<int>());
  EXPECT_SAME(a, ls::ones(4));
}

TEST_P(Indexing, AnElementThatHasLeftALoopReadsNothing) {
  const array table = asarray({5, 6, 7});
  const auto add_until = [&](int stop) {
    return std::get<1>(ls::while_loop([&](auto i, auto) { return i < stop; },
                                      [&](auto i, auto total) { return std::tuple{i + 1, total + table[i]}; },
                                      std::tuple{asarray({0, 2, 3}), ls::zeros(3, ls::int32)}));
  };
  EXPECT_SAME(add_until(3), asarray({18, 7, 0}));
  EXPECT_ERROR(ls::index_error, "index 3", ls::to_vector<int>(add_until(4)));
}

using CompiledIndexing = compiled_on_each_device;
LOCKSTEP_ON_COMPILING_DEVICES(CompiledIndexing);

TEST_P(CompiledIndexing, GathersStayInsideATimeLoopsKernel) {
  const auto run = [](int steps, double speed) {
    const array field = ls::eval(ls::sin(ls::arange(64, ls::float32)));
    array x = ls::eval(ls::linspace(0, 60, 1000, ls::float32));
    for (int step = 0; step < steps; ++step) x = (x + field[ls::astype(x, ls::int32)] + 1) % 60 + speed * step;
    return std::vector{ls::eval(x)};
  };
  EXPECT_TRUE(matches_reference([&] { return run(200, 0.001); }));
  const ls::statistics counts = counted([&] { run(2000, 0.001); });
  EXPECT_LE(counts.launches, 2000 / 50);
  EXPECT_EQ(counts.kernels_loaded, 0);
  EXPECT_ERROR(ls::index_error, "is outside axis 0 of shape (64,)", ls::to_vector<float>(run(2000, 0.01)[0]));
}

}  // namespace
