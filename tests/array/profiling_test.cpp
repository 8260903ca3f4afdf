// The profile, the verifier and benchmarks.
#include <lockstep/kernel.hpp>

#include <algorithm>

#include "array/random_program.hpp"
#include "array/support.hpp"

namespace {

using namespace ls::testing;
using profiling = changed<ls::get_profile, ls::set_profile>;

struct verified_by {
  explicit verified_by(const char* second) { ls::synchronize(), ls::set_verify(second); }
  verified_by(const verified_by&) = delete;
  verified_by& operator=(const verified_by&) = delete;
  ~verified_by() { ls::set_verify(""); }
};

template <class Work>
ls::profile_report profile_of(Work work) {
  ls::reset_profile();
  const profiling on{true};
  work();
  return ls::profile();
}

/// The entry whose name begins so.
ls::profile_entry entry(const ls::profile_report& report, std::string_view name) {
  for (const ls::profile_entry& each : report.entries)
    if (each.name.starts_with(name)) return each;
  ADD_FAILURE() << "no " << name << " in\n" << to_string(report);
  return {};
}

ls::array ramp(int size) { return ls::eval(ls::arange(size, ls::float32)); }

using Profile = compiled_on_each_device;
LOCKSTEP_ON_DEVICES(Profile, "cpu", "cuda");

TEST_P(Profile, CountsTheBytesAndOperationsOfFusedKernels) {
  const ls::array x = ramp(1000);
  const ls::profile_report report = profile_of([&] {
    for (int call = 0; call < 3; ++call) ls::eval(x * x + 1.5);
    ls::eval(x[ls::slice{1, ls::end}] - x[ls::slice{0, -1}]);
    ls::eval(ls::sort(x));
  });
  const ls::profile_entry fused = entry(report, "multiply, add over (1000");
  EXPECT_EQ(fused.calls, 3);
  EXPECT_EQ(fused.bytes, 3 * 8000);
  EXPECT_EQ(fused.operations, 3 * 2000);
  EXPECT_EQ(fused.device, device().id());
  EXPECT_GT(fused.seconds, 0);
  EXPECT_GT(fused.share_of_limit, 0);
  EXPECT_EQ(entry(report, "subtract").bytes, 4000 + 3996);
  EXPECT_EQ(entry(report, "sort").kind, ls::work_kind::routine);
  EXPECT_NE(to_string(report).find("24 kB"), std::string::npos) << to_string(report);
}

TEST_P(Profile, CountsEveryTripOfALoop) {
  ls::array x = ramp(1000);
  const ls::profile_report fused = profile_of([&] {
    x = ls::repeat(50'000, [](const ls::array& a) { return a * a + a; }, x);
    ls::eval(x);
  });
  EXPECT_EQ(entry(fused, "loop of multiply, add").operations, 50'000 * 2000);
  EXPECT_EQ(entry(fused, "loop of").bytes, 8000);
  EXPECT_FALSE(entry(fused, "loop of").bound_by_memory);

  const ls::profile_report replayed =
      profile_of([&] { ls::eval(ls::repeat(50, [](const ls::array& a) { return ls::cumsum(a); }, x)); });
  EXPECT_EQ(entry(replayed, "scan").calls, 50);
}

TEST_P(Profile, HasAnEntryForEachLaunchAndChangesNoResult) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const profiling on{true};
    EXPECT_TRUE(matches_reference([&] { return run_random_program(seed); })) << "seed " << seed;
  }
  ls::array u = ls::eval(ls::reshape(ramp(1 << 20), {1024, 1024}));
  const ls::slice inner{1, -1}, before{0, -2}, after{2, ls::end};
  ls::reset_stats();
  const ls::profile_report report = profile_of([&] {
    for (int step = 0; step < 100; ++step) u(inner, inner) = 0.5 * (u(before, inner) + u(inner, after));
    ls::eval(ls::sum(u));
  });
  std::int64_t calls = 0;
  double operations = 0;
  for (const ls::profile_entry& each : report.entries) {
    calls += each.kind == ls::work_kind::fused ? each.calls : 0;
    operations += each.operations;
  }
  EXPECT_EQ(calls, ls::stats().launches) << to_string(report);
  EXPECT_EQ(std::llround(operations), 100 * 2 * 1022 * 1022 + (1 << 20)) << to_string(report);
}

TEST_P(Profile, WarnsOfCopiesInALoop) {
  ls::array x = ramp(8);
  const auto steps = [&](int reads_every) {
    return profile_of([&] {
             for (int step = 1; step <= 40; ++step) {
               x = x + 1;
               if (step % reads_every == 0) static_cast<void>(ls::to_vector<float>(x));
             }
           })
        .warnings;
  };
  const auto is_of_copies = [](const std::string& text) {
    return text.find("copies of 32 bytes") != std::string::npos;
  };
  EXPECT_TRUE(std::ranges::any_of(steps(1), is_of_copies));
  EXPECT_TRUE(std::ranges::none_of(steps(20), is_of_copies));
}

TEST(ProfileOfTheInterpreter, TimesRoutinesApart) {
  const on_device oracle{ls::device{"reference"}};
  const ls::profile_report report = profile_of([] { ls::eval(ls::sort(ramp(1000) + 1)); });
  EXPECT_EQ(entry(report, "sort of (").bytes, 8000);
  EXPECT_GT(entry(report, "interpreted operations").seconds, 0);
}

TEST_P(Profile, StaysEmptyWhileItIsOff) {
  ls::reset_profile();
  static_cast<void>(ls::to_vector<float>(ramp(8)));
  EXPECT_TRUE(ls::profile().entries.empty());
}

TEST_P(Profile, NamesAKernelAndCountsItsSpans) {
  const auto product = ls::compile<void(ls::span<const float>, ls::span<float>)>(
      "LS_FN void product(ls::span<const float> x, ls::span<float> y) { y[ls::global_idx().x] = x[0] * x[1]; }",
      "product");
  const ls::queue queue;
  const ls::buffer<float> in{queue, {2, 3}}, out{queue, 64};
  const ls::profile_report report = profile_of([&] {
    queue.launch(product, {.grid = 1, .block = 64}, in, out);
    std::vector<float> found(64);
    queue.copy(out, found);
    EXPECT_EQ(found[63], 6);
  });
  EXPECT_EQ(entry(report, "product").bytes, 8 + 256);
  EXPECT_EQ(entry(report, "copy to the host").bytes, 256);
}

using Verifier = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Verifier);

TEST_P(Verifier, PassesProgramsThatAreRight) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const std::vector<ls::array> plain = run_random_program(seed);
    const verified_by second{"cpu"};
    const std::vector<ls::array> verified = run_random_program(seed);
    for (std::size_t k = 0; k < plain.size(); ++k) EXPECT_SAME(verified[k], plain[k]) << "seed " << seed;
  }
}

TEST_P(Verifier, GoesOnFromALibrarysResultAndKeepsFaults) {
  const auto program = [] {
    ls::array a = ls::random::default_rng(1).standard_normal({40, 40}, ls::float32);
    for (int step = 0; step < 6; ++step) a = ls::sin(1000 * ls::matmul(a, a));
    return ls::eval(ls::linalg::inv(a) + 1);
  };
  const ls::array plain = program();
  const verified_by second{"cpu"};
  EXPECT_SAME(program(), plain);
  EXPECT_ERROR(ls::index_error, "9", ls::to_vector<float>(ramp(4)(ls::asarray(std::vector{1, 9}))));
}

LS_FN void add_next(ls::span<int> all, ls::span<const int> tail) { all[0] += tail[0], all[1] += 1, all[2] = tail[0]; }

/// Its result depends on where its memory is, which differs between devices.
LS_FN void tell_place(int /*unused*/, ls::span<std::uintptr_t> out) {
  out[2] = reinterpret_cast<std::uintptr_t>(out.data());
}

struct job {
  ls::span<std::uintptr_t> out;
};
LS_FN void tell_place_of_member(job given) { tell_place(0, given.out); }

TEST(VerifierOfKernels, RepeatsThemOnCopies) {
  const verified_by second{"reference"};
  const ls::queue queue{ls::device{"cpu"}};
  const ls::buffer<int> all{queue, {1, 10, 0}};
  queue.launch<add_next>({.grid = 1, .block = 1}, all, all.subbuffer(1, 2));
  EXPECT_EQ(all.to_vector(), (std::vector{11, 11, 11}));

  const ls::buffer<std::uintptr_t> out{queue, {0, 0, 0, 0}};
  EXPECT_ERROR(ls::mismatch_error, "tell_place differs at element 2 of argument 2: cpu gives",
               queue.launch<tell_place>({.grid = 1, .block = 1}, 0, out));
  EXPECT_ERROR(ls::mismatch_error, "differs at byte 16 of a span in argument 1",
               queue.launch<tell_place_of_member>({.grid = 1, .block = 1}, job{out.span()}));
  EXPECT_ERROR(ls::device_error, "ls::set_verify: unknown device \"1\"", ls::set_verify("1"));
}

using Benchmark = on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Benchmark);

TEST_P(Benchmark, ComputesWhatTheWorkReturns) {
  const always_compile always{true};
  const ls::array x = ramp(100);
  int calls = 0;
  const ls::benchmark_result result = ls::benchmark([&] { return ++calls, x + x; }, {.warmups = 3, .runs = 4});
  EXPECT_EQ(calls, 7);
  EXPECT_EQ(result.seconds.size(), 4);
  EXPECT_EQ(result.launches, 1);
  EXPECT_LE(result.host_seconds[0], result.seconds[0]);
  EXPECT_ERROR(ls::value_error, "none can be negative", ls::benchmark([] {}, {.runs = -1}));
}

}  // namespace
