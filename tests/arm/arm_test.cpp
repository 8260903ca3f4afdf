// Generated code and the math library, compiled for aarch64 and run under qemu, give this processor's bits.
#include "arm/coprocessor.hpp"
#include "array/random_program.hpp"
#include "array/stencil_programs.hpp"
#include "array/support.hpp"
#include "math/arguments.hpp"
#include "math/function_list.hpp"
#include "os/process.hpp"

extern "C" void math_values(long bytes, const void* pairs, long count, void* values);

namespace {

using namespace ls::testing;
using ls::array;

class Arm : public ::testing::Test {
protected:
  void SetUp() override {
    for (const char* program : {arm::compiler, arm::emulator})
      if (!ls::os::find_program(program)) GTEST_SKIP() << program << " is not in PATH";
  }

  /// Whether the program runs code on Arm, and gives the reference's bits.
  static ::testing::AssertionResult same_on_arm(const std::function<std::vector<array>()>& program) {
    auto same = ::testing::AssertionSuccess();
    arm::with_shared_stack([&] {
      const always_compile always{true};
      const on_device there{arm::cpu()};
      const long before = arm::calls_made();
      same = matches_reference(program);
      if (arm::calls_made() == before) same = ::testing::AssertionFailure() << "nothing ran on Arm";
    });
    return same;
  }
};

template <class T>
void expect_same_values(decltype(math_values)* on_arm) {
#define LS_NAME(f) #f,
  const std::vector<const char*> names{LS_EACH_UNARY_FUNCTION(LS_NAME) LS_EACH_BINARY_FUNCTION(LS_NAME)};
  const std::vector<argument<T>> at = hard_arguments<T>(5000);
  std::vector<T> here(at.size() * names.size()), there = here;
  math_values(sizeof(T), at.data(), std::ssize(at), here.data());
  on_arm(sizeof(T), at.data(), std::ssize(at), there.data());
  for (std::size_t k = 0; k < here.size(); ++k) {
    const auto [x, y] = at[k / names.size()];
    ASSERT_TRUE(identical(here[k], there[k])) << names[k % names.size()] << " at " << std::hexfloat << x << ", " << y;
  }
}

TEST_F(Arm, MathGivesTheSameBitsThoughItsCompilerFusesByDefault) {
  arm::with_shared_stack([] {
    const std::string root = LOCKSTEP_SOURCE_DIR;
    auto* const on_arm = reinterpret_cast<decltype(math_values)*>(arm::function_of(
        "#include \"arm/math_values.cpp\"",
        {"-std=gnu++20", "-O2", "-fPIC", "-shared", "-I" + root + "/include", "-I" + root + "/tests"}, "math_values"));
    expect_same_values<float>(on_arm);
    expect_same_values<double>(on_arm);
  });
}

TEST_F(Arm, GeneratedMathGivesTheSameBits) {
  const auto program = []<class T>(T) {
    std::vector<T> first, second;
    for (const auto [x, y] : hard_arguments<T>(500)) first.push_back(x), second.push_back(y);
    return [=] {
      const array x = ls::asarray(first), y = ls::asarray(second);
      return std::vector<array>{ls::sin(x),  ls::exp(x),        ls::pow(x, y),    ls::sqrt(x) / y,         x % y,
                                ls::rint(x), ls::minimum(x, y), ls::fma(x, y, x), ls::astype(x, ls::int32)};
    };
  };
  EXPECT_TRUE(same_on_arm(program(float{})));
  EXPECT_TRUE(same_on_arm(program(double{})));
}

TEST_F(Arm, RandomProgramsGiveTheSameBits) {
  const std::uint64_t first = from_environment("LOCKSTEP_TEST_SEED", 0);
  for (std::uint64_t seed = first; seed < first + from_environment("LOCKSTEP_TEST_PROGRAMS", 2); ++seed)
    EXPECT_TRUE(same_on_arm([&] { return run_random_program(seed); })) << "seed " << seed;
}

TEST_F(Arm, StencilPassesGiveTheSameBits) {
  EXPECT_TRUE(same_on_arm([] { return stencil_programs()[0].run({67, 91}, 29); }));
}

TEST_F(Arm, FusesOnlyInFastMode) {
  const auto time_loop = [] {
    array x = noise({1000}), v = noise({1000}, ls::float32, 2);
    for (int step = 0; step < 50; ++step) v -= 0.01 * x, x += 0.01 * v;
    return std::vector<array>{x, ls::sum(v * v)};
  };
  EXPECT_TRUE(same_on_arm(time_loop));
  const in_mode fast{ls::math_mode::fast};
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "differs from", same_on_arm(time_loop).message());
}

}  // namespace
