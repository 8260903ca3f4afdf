// What is particular to OpenCL. The other suites of this folder run on it too.
#include <lockstep/compile.hpp>

#include "array/random_program.hpp"
#include "array/stencil_programs.hpp"
#include "array/support.hpp"
#include "backends/opencl/device.hpp"
#include "runtime/abilities.hpp"
#include "runtime/registry.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

namespace {

using namespace ls::testing;
using arrays = std::vector<ls::array>;

class OpenCl : public on_each_device {
protected:
  static ls::device lacking(unsigned abilities) {
    return ls::runtime::handle_of(ls::opencl::without(ls::runtime::state_of(device()), abilities));
  }
};
LOCKSTEP_ON_DEVICES(OpenCl, "opencl");

/// Made on the host, so that it compiles nothing.
template <class T>
ls::array scrambled(int count, int range) {
  std::vector<T> values;
  for (std::int64_t k = 0; k < count; ++k)
    values.push_back(static_cast<T>(k * k * 7919 % 10007 % range) / T(std::is_integral_v<T> ? 1 : -3));
  return ls::asarray(values);
}

/// Something of every routine, with more than one tile or pass.
template <class Real>
arrays use_routines() {
  const in_mode strict{ls::math_mode::strict};
  const ls::array a = scrambled<Real>(2310, 1000), places = scrambled<int>(2310, 50), matrix = ls::reshape(a, {35, 66});
  const ls::array sums = scrambled<Real>(50, 9), few = scrambled<Real>(50'000, 9);
  ls::scatter_add(sums, {places}, a);
  few(places) = a;
  return {sums,
          few,
          ls::argsort(a),
          ls::cumsum(a),
          a[a < -100],
          ls::searchsorted(ls::sort(a), a),
          ls::matmul(matrix, ls::transpose(matrix)),
          ls::fft::rfft(a[ls::slice{0, 2 * 8 * 17}])};
}

TEST_P(OpenCl, IsListedOnlyForThoseWhoAsk) {
  EXPECT_EQ(ls::devices("opencl").front(), device());
  EXPECT_EQ(std::ranges::count(ls::devices(), "opencl", &ls::device::api), 0);
  EXPECT_ERROR(ls::device_error, "unknown back end \"metal\"; use one of", ls::devices("metal"));
}

TEST_P(OpenCl, RefusesKernelsAndForeignMemory) {
  EXPECT_ERROR(ls::device_error, "runs array operations, but no kernels",
               ls::compile<void()>("LS_FN void f() {}", "f"));
  float host = 0;
  EXPECT_ERROR(ls::value_error, "cannot reach the address",
               ls::asarray(ls::shared_elements{&host, ls::float32, {1}, {1}, device(), true, nullptr}));
}

TEST_P(OpenCl, CopiesAndFillsBuffersInOrder) {
  struct triple {
    int a, b, c;
  };
  const ls::queue first, second, elsewhere{lacking(0)};
  const ls::buffer<int> ones{first, 1000}, copied{second, 1000}, far{elsewhere, 1000};
  const ls::event start = first.record();
  first.fill(ones, 1);
  first.fill(ones.subbuffer(998, 2), 7);
  second.copy(ones, copied);
  second.copy(copied, far);
  EXPECT_EQ(far.to_vector()[997], 1);
  EXPECT_EQ(far.to_vector()[998], 7);
  EXPECT_GE(second.record().seconds_since(start), 0);
  const ls::buffer<triple> odd{first, 5};
  first.fill(odd, {1, 2, 3});
  EXPECT_EQ(odd.to_vector()[4].c, 3);
}

TEST_P(OpenCl, RunsRoutinesWithTheSameBits) { EXPECT_TRUE(matches_reference(use_routines<double>)); }

TEST_P(OpenCl, SortsRowsOfManyTilesWithoutLookingBack) {
  EXPECT_TRUE(
      matches_reference([] { return arrays{ls::argsort(ls::reshape(scrambled<double>(30'000, 1000), {2, -1}))}; }));
}

TEST_P(OpenCl, TakesMoreArgumentsThanFitALaunch) {
  const auto program = [] {
    arrays terms;
    for (int k = 0; k < 70; ++k) terms.push_back(scrambled<float>(9, k + 2));
    return arrays{ls::repeat(
        3,
        [&](ls::array x) {
          for (int k = 0; k < 70; ++k) x = x * (0.01 * k) + terms[k];
          return x;
        },
        terms[0])};
  };
  EXPECT_EQ(counted([&] { ls::eval(program()[0]); }).launches, 1);
  EXPECT_TRUE(matches_reference(program));
}

TEST_P(OpenCl, ReducesAGatherThatTakesThePlaceOfItsIndices) {
  const ls::array table = ls::asarray({1000, 2000, 3000});
  const ls::array found = table[ls::asarray(std::vector<int>(2310, 1))], total = ls::sum(found);
  EXPECT_EQ(total.item<int>(), 2310 * 2000);
}

TEST_P(OpenCl, ReducesMoreAtOnceThanFitsLocalMemory) {
  EXPECT_TRUE(matches_reference([] {
    const ls::array x = scrambled<double>(5000, 999);
    arrays sums;
    for (int k = 0; k < 20; ++k) sums.push_back(ls::sum(x * k));
    return sums;
  }));
}

TEST_P(OpenCl, RunsStencilsAStepAtATime) {
  const std::uint64_t count = from_environment("LOCKSTEP_TEST_PROGRAMS", 2);
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    EXPECT_TRUE(matches_reference([&] { return run_random_stencil(seed); })) << "seed " << seed;
    EXPECT_TRUE(matches_reference([&] { return run_random_vectors(seed); })) << "seed " << seed;
  }
}

TEST_P(OpenCl, WithoutFloat64RefusesItAndRunsFloat32) {
  const on_device narrow{lacking(ls::runtime::float64_arithmetic)};
  EXPECT_EQ(ls::default_device().properties().lacks.at(0), "float64");
  const ls::array wide = scrambled<double>(9, 9);
  EXPECT_ERROR(ls::device_error, "needs float64, which this device lacks; give arrays the dtype float32",
               ls::eval(wide + 1));
  EXPECT_ERROR(ls::device_error, "needs float64", ls::eval(ls::cumsum(wide)));
  EXPECT_TRUE(matches_reference(use_routines<float>));
  EXPECT_TRUE(matches_reference([] {
    const ls::array x = ls::random::default_rng(1).standard_normal(99, ls::float32);
    return arrays{ls::mean(ls::sin(x * 1e9) + ls::exp(x) * ls::pow(ls::abs(x), x))};
  }));
}

TEST_P(OpenCl, WithInexactFloat32RefusesItOutsideFastMode) {
  {
    const on_device flushing{lacking(ls::runtime::float32_subnormals)};
    const ls::array x = ls::asarray({1.0F, 2.0F});
    EXPECT_ERROR(ls::device_error, "needs float32 subnormals, which this device lacks; set the math mode to fast",
                 ls::eval(x + x));
    EXPECT_ERROR(ls::device_error, "needs float32 subnormals", ls::eval(ls::cumsum(x)));
    EXPECT_EQ((ls::asarray({3}) + 1).item<int>(), 4);
    const in_mode fast{ls::math_mode::fast};
    EXPECT_EQ(ls::to_vector<float>(x + x), (std::vector{2.0F, 4.0F}));
  }
  const on_device rough{lacking(ls::runtime::rounded_float32_division)};
  const ls::array x = ls::asarray({3.0F});
  EXPECT_ERROR(ls::device_error, "needs correctly rounded float32 division", ls::eval(1 / x));
  EXPECT_ERROR(ls::device_error, "needs correctly rounded float32 division", ls::eval(ls::sqrt(x)));
  EXPECT_EQ((x * x).item<float>(), 9);
}

TEST_P(OpenCl, ScattersWideElementsWithAndWithoutWideAtomics) {
  const auto program = [] {
    const ls::array cells = scrambled<std::int64_t>(50, 9), indices = scrambled<int>(999, 50);
    const ls::subscript places[] = {indices};
    ls::update_at(ls::combiner::maximum, cells, places, scrambled<std::int64_t>(999, 77));
    const ls::array sums = scrambled<float>(50, 9);
    ls::scatter_add(sums, {indices}, scrambled<float>(999, 77));
    return arrays{cells, sums};
  };
  EXPECT_TRUE(matches_reference(program));
  const on_device narrow{lacking(ls::runtime::wide_atomics)};
  EXPECT_TRUE(matches_reference(program));
}

TEST_P(OpenCl, SaysWhyAForkedChildCannotUseIt) {
  const ls::array x = ls::eval(ls::asarray({3}) + 1);
  const pid_t child = fork();
  if (child == 0)
    _exit(message_of<ls::device_error>([&] { return (x + 1).item<int>(); }).find("after fork") == std::string::npos);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(x.item<int>(), 4);
}

}  // namespace
