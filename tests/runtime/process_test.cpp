// The library within a process and a file system: settings, the kernel cache, fork and exit.
#include <lockstep/kernel.hpp>

#include "os/files.hpp"
#include "runtime/jit/disk_cache.hpp"
#include "runtime/registry.hpp"
#include "support/devices.hpp"
#include "support/processes.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace ls = lockstep;
namespace rt = ls::runtime;
namespace fs = std::filesystem;

namespace {

using ls::testing::in_child;
using ls::testing::status_of;

TEST(Devices, AnUnknownOrAbsentOneIsAnErrorWithTheChoices) {
  for (const char* spec : {"gpu", "", "cpu:", "cpu:x", "cpu:-1", "CPU", "cuda:0:0"}) {
    EXPECT_ERROR(ls::device_error, "; use one of cuda, hip, cpu, reference, opencl,", ls::device{spec});
  }
  EXPECT_ERROR(ls::device_error, "\"cpu:1\" is absent; this machine has cpu", ls::device{"cpu:1"});
  EXPECT_IN_NEW_PROCESS("", {
    setenv("LOCKSTEP_CUDA_DRIVER", "no-such-driver.so", 1);
    setenv("LOCKSTEP_DEVICE", "cuda", 1);
    EXPECT_ERROR(ls::device_error, "LOCKSTEP_DEVICE: device \"cuda\" is absent: cannot load", ls::default_device());
    EXPECT_FALSE(ls::has_accelerator());
    EXPECT_EQ(ls::missing_backends().at(0).api, "cuda");
    setenv("LOCKSTEP_DEVICE", "reference", 1);
    EXPECT_EQ(ls::default_device().api(), "reference");
  });
}

TEST(Devices, EveryWaitAndTimerFlushesPendingArraysFirst) {
  EXPECT_IN_NEW_PROCESS("", {
    static int flushes = 0;
    static struct counter final : rt::deferred_work {
      void flush(rt::device& flushed) override { flushes += flushed.id() == "cpu" ? 1 : 0; }
      void finish(rt::device& /*target*/) override {}
    } counting;
    rt::set_deferred_work(counting);
    const ls::queue queue{ls::device{"cpu"}};
    queue.synchronize();
    static_cast<void>(queue.record());
    queue.device().synchronize();
    ls::synchronize();
    EXPECT_EQ(flushes, 4);
  });
}

TEST(Settings, VariablesAreReadAndBadOnesNamed) {
  EXPECT_IN_NEW_PROCESS("", {
    for (const char* name : {"MATH", "THREADS", "DUMP", "CACHE_LIMIT", "CPU_WARP_SIZE"})
      setenv(fmt::format("LOCKSTEP_{}", name).c_str(), "3x", 1);
    EXPECT_ERROR(ls::value_error, "LOCKSTEP_MATH: \"3x\" is no math mode; use one of reproducible, strict, fast",
                 ls::get_math_mode());
    EXPECT_ERROR(ls::value_error, "LOCKSTEP_THREADS: \"3x\"", ls::get_thread_count());
    EXPECT_ERROR(ls::value_error, "LOCKSTEP_DUMP: \"3x\"", ls::get_dump());
    EXPECT_ERROR(ls::value_error, "LOCKSTEP_CACHE_LIMIT: \"3x\"", ls::get_cache_limit());
    EXPECT_ERROR(ls::value_error, "LOCKSTEP_CPU_WARP_SIZE: \"3x\"", ls::get_cpu_warp_size());
    setenv("LOCKSTEP_MATH", "fast", 1);
    setenv("LOCKSTEP_THREADS", "3", 1);
    setenv("LOCKSTEP_DUMP", "ptx, plan", 1);
    setenv("LOCKSTEP_CACHE_LIMIT", "3M", 1);
    EXPECT_EQ(ls::get_math_mode(), ls::math_mode::fast);
    EXPECT_EQ(ls::get_thread_count(), 3);
    EXPECT_EQ(ls::get_dump(), "plan,ptx");
    EXPECT_EQ(ls::get_cache_limit(), 3U << 20);
    ls::set_math_mode("strict");
    EXPECT_EQ(ls::to_string(ls::get_math_mode()), "strict");
  });
  EXPECT_ERROR(ls::value_error, "ls::set_thread_count: \"-2\"", ls::set_thread_count(-2));
}

/// An empty cache folder with an awkward name.
class Cache : public ::testing::Test {
protected:
  void SetUp() override { ls::set_cache_dir(folder.string()); }
  void TearDown() override {
    ls::set_cache_dir("");
    ls::set_cache_limit(limit);
    ls::set_host_compiler("");
  }

  static int run_code_for(int value) {
    const std::string source = fmt::format("extern \"C\" int f() {{ return {}; }}", value);
    const auto code = rt::state_of(ls::device{"cpu"}).compile(source, ls::math_mode::reproducible);
    return reinterpret_cast<int (*)()>(code->function("f"))();
  }

  /// In a process that has not met the source: how many compiles it takes, or 99 if the code is wrong.
  static pid_t start_compiling(int value) {
    return in_child([value] {
      ls::reset_stats();
      return run_code_for(value) == value && ls::stats().kernels_loaded == 1 ? static_cast<int>(ls::stats().compiles)
                                                                             : 99;
    });
  }
  static int compiles_for(int value) { return status_of(start_compiling(value)); }

  [[nodiscard]] std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const auto& file : fs::directory_iterator{folder}) {
      if (file.path().filename() != "lockstep-usage") found.push_back(file.path());
    }
    return found;
  }

  ls::os::scratch_folder scratch;
  fs::path folder = scratch.path() / "a \"b\" 'c' $(d);" / "cache";
  std::size_t limit = ls::get_cache_limit();
};

TEST_F(Cache, SixteenProcessesFillItAtOnce) {
  std::vector<pid_t> children(16);
  for (pid_t& child : children) child = start_compiling(1);
  for (const pid_t child : children) EXPECT_LE(static_cast<unsigned>(status_of(child)), 1U);
  EXPECT_EQ(entries().size(), 1U);
  EXPECT_EQ(compiles_for(1), 0);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(Cache, ADamagedEntryIsCompiledAgain) {
  ASSERT_EQ(compiles_for(2), 1);
  const fs::path entry = entries().at(0);
  for (const std::uintmax_t size : {fs::file_size(entry) - 1, std::uintmax_t{0}}) {
    fs::resize_file(entry, size);
    EXPECT_EQ(compiles_for(2), 1);
  }
  std::fstream{entry, std::ios::in | std::ios::out}.seekp(2000).put('?');
  EXPECT_EQ(compiles_for(2), 1);
  EXPECT_EQ(compiles_for(2), 0);

  // A sound entry under another's name.
  ASSERT_EQ(compiles_for(3), 1);
  for (const fs::path& other : entries()) {
    if (other != entry) fs::rename(other, entry);
  }
  EXPECT_EQ(compiles_for(2), 1);
}

TEST_F(Cache, NothingIsLoadedFromAFolderThatOthersControl) {
  const std::string key = rt::hash_of({"key"});
  ASSERT_TRUE(rt::cache_store(key, "bytes"));
  ::testing::internal::CaptureStderr();
  fs::permissions(folder, fs::perms::all);
  EXPECT_EQ(rt::cache_load(key), std::nullopt);
  EXPECT_FALSE(rt::cache_store(key, "other"));
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "other users can write to it", ::testing::internal::GetCapturedStderr());
  fs::permissions(folder, fs::perms::owner_all);
  EXPECT_EQ(rt::cache_load(key), "bytes");

  if (chown(folder.c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "only root can give a folder to another user";
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(rt::cache_load(key), std::nullopt);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "belongs to another user", ::testing::internal::GetCapturedStderr());

  ASSERT_EQ(chown(folder.c_str(), geteuid(), geteuid() + 1), 0);
  fs::permissions(folder, fs::perms::group_all, fs::perm_options::add);
  EXPECT_EQ(rt::cache_load(key), std::nullopt);
}

TEST_F(Cache, NoEntryIsLoadedThatOthersCouldChange) {
  const std::string key = rt::hash_of({"key"});
  ASSERT_TRUE(rt::cache_store(key, "bytes"));
  const fs::path entry = entries().at(0), elsewhere = scratch.path() / "elsewhere";
  fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(rt::cache_load(key), std::nullopt);
  fs::permissions(entry, fs::perms::owner_all);
  EXPECT_EQ(rt::cache_load(key), "bytes");
  fs::rename(entry, elsewhere);
  fs::create_symlink(elsewhere, entry);
  EXPECT_EQ(rt::cache_load(key), std::nullopt);
}

TEST_F(Cache, AReadOnlyFolderStillGivesWhatItHas) {
  const auto use_it = [&] {
    constexpr uid_t nobody = 65534;  // root may write anywhere
    if (geteuid() == 0 && (chown(scratch.path().c_str(), nobody, -1) != 0 || setuid(nobody) != 0)) return 2;
    const std::string old = rt::hash_of({"old"});
    EXPECT_TRUE(rt::cache_store(old, "bytes"));
    fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
    ::testing::internal::CaptureStderr();
    EXPECT_FALSE(rt::cache_store(rt::hash_of({"new"}), "other"));
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "Permission denied; set LOCKSTEP_CACHE_DIR",
                        ::testing::internal::GetCapturedStderr());
    EXPECT_EQ(rt::cache_load(old), "bytes");
    fs::permissions(folder, fs::perms::owner_all);
    return HasFailure() ? 1 : 0;
  };
  const int status = status_of(in_child(use_it));
  if (status == 2) GTEST_SKIP() << "there is no user but root";
  EXPECT_EQ(status, 0);
}

TEST_F(Cache, ItsLossDoesNotStopTheProgram) {
  EXPECT_EQ(run_code_for(4), 4);
  fs::remove_all(folder.parent_path());
  EXPECT_EQ(run_code_for(4) + run_code_for(5), 9);
  EXPECT_EQ(entries().size(), 1U);

  ls::set_cache_dir((entries().at(0) / "inside a file").string());
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(run_code_for(6), 6);
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "set LOCKSTEP_CACHE_DIR", ::testing::internal::GetCapturedStderr());
}

TEST_F(Cache, AFullDiskIsAWarningAndLeavesNoHalfEntry) {
  const std::string old = rt::hash_of({"old"});
  ASSERT_TRUE(rt::cache_store(old, "bytes"));
  EXPECT_EQ(status_of(in_child([&] {
              const rlimit small{1000, 1000};
              std::signal(SIGXFSZ, SIG_IGN);
              setrlimit(RLIMIT_FSIZE, &small);
              ::testing::internal::CaptureStderr();
              EXPECT_FALSE(rt::cache_store(rt::hash_of({"large"}), std::string(2000, 'x')));
              EXPECT_PRED_FORMAT2(::testing::IsSubstring, "File too large; set LOCKSTEP_CACHE_DIR",
                                  ::testing::internal::GetCapturedStderr());
              return HasFailure() ? 1 : 0;
            })),
            0);
  EXPECT_EQ(entries().size(), 1U);
  EXPECT_EQ(rt::cache_load(old), "bytes");
}

/// Sixteen processes that store and load the same 200 entries. Each may miss, but must never get wrong bytes.
std::vector<pid_t> start_crowd() {
  std::vector<pid_t> children;
  for (int child = 0; child < 16; ++child)
    children.push_back(in_child([child] {
      for (int step = 0; step < 100; ++step) {
        const std::string name = std::to_string((7 * child + step) % 200), key = rt::hash_of({name});
        const std::string bytes = name + std::string(1000, 'x');
        rt::cache_store(key, bytes);
        if (rt::cache_load(key).value_or(bytes) != bytes) return 1;
      }
      return 0;
    }));
  return children;
}

TEST_F(Cache, ItMayBeDeletedWhileManyUseIt) {
  const std::vector<pid_t> children = start_crowd();
  const std::jthread deleter{[&](const std::stop_token& stop) {
    for (std::error_code ignored; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{1}))
      fs::remove_all(folder, ignored);
  }};
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
}

TEST_F(Cache, ManyProcessesKeepItUnderItsLimit) {
  ls::set_cache_limit(50'000);
  for (const pid_t child : start_crowd()) EXPECT_EQ(status_of(child), 0);
  std::uintmax_t total = 0;
  for (const fs::path& entry : entries()) total += fs::file_size(entry);
  EXPECT_LE(total, 50'000U);
  EXPECT_GT(total, 0U);
}

TEST_F(Cache, ItStaysUnderItsLimitAndKeepsWhatIsUsed) {
  ls::set_cache_limit(20'000);
  const std::string favourite = rt::hash_of({"favourite"}), bytes(1000, 'x');
  ASSERT_TRUE(rt::cache_store(favourite, bytes));
  std::ofstream{folder / "notes.txt"} << "not an entry";
  for (int at = 0; at < 60; ++at) {
    std::uintmax_t total = 0;
    for (const fs::path& entry : entries()) {
      total += fs::file_size(entry);
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::seconds{1});
    }
    ASSERT_LE(total, 20'000U);
    ASSERT_EQ(rt::cache_load(favourite), bytes);
    ASSERT_TRUE(rt::cache_store(rt::hash_of({std::to_string(at)}), bytes));
  }
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
  EXPECT_FALSE(rt::cache_store(favourite, std::string(20'000, 'x')));
}

TEST_F(Cache, ThreadsShareOneCompileOfEachSource) {
  ls::reset_stats();
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 8; ++thread)
      threads.emplace_back([value = 10 + thread % 2] { EXPECT_EQ(run_code_for(value), value); });
  }
  EXPECT_EQ(ls::stats().compiles, 2);
  EXPECT_EQ(ls::stats().memory_cache_hits, 6);
}

TEST_F(Cache, TheCompilerIsPartOfTheKeyAndMayBeMissing) {
  const std::string usual = ls::get_host_compiler();
  ASSERT_EQ(compiles_for(20), 1);
  ls::set_host_compiler("env " + usual);
  EXPECT_EQ(compiles_for(20), 1);
  ls::set_host_compiler("no-such-compiler");
  EXPECT_ERROR(ls::missing_compiler, "\"no-such-compiler\" was not found; install one", run_code_for(21));
  ls::set_host_compiler(usual);
  EXPECT_EQ(run_code_for(21), 21);
}

LS_FN void count_up(ls::span<int> values) {
  ls::barrier();
  ++values[ls::global_idx().x];
}

TEST(Process, AForkedChildInheritsResultsAndComputes) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads in a forked child";
#endif
  const ls::queue queue{ls::device{"cpu"}};
  const ls::buffer values{queue, std::vector(4096, 0)};
  const std::jthread busy{[](const std::stop_token& stop) {
    for (const ls::queue own{ls::device{"cpu"}}; !stop.stop_requested(); own.synchronize())
      own.fill(ls::buffer<int>{own, 100'000}, 1);
  }};
  for (int round = 1; round <= 20; ++round) {
    queue.launch<count_up>({.threads = 4096}, values);
    ASSERT_EQ(status_of(in_child([&] {
                queue.launch<count_up>({.threads = 4096}, values);
                const ls::event end = queue.record();
                while (!end.done()) std::this_thread::yield();  // so a new thread must do it
                return values.to_vector() == std::vector(4096, round + 1) ? 0 : 1;
              })),
              0);
  }
}

TEST(Process, TheThreadCountFollowsAffinity) {
  ls::set_thread_count(0);
  static_cast<void>(ls::get_thread_count());
  EXPECT_EQ(status_of(in_child([] {
              cpu_set_t one;
              CPU_ZERO(&one);
              CPU_SET(sched_getcpu(), &one);
              sched_setaffinity(0, sizeof one, &one);
              return ls::get_thread_count();
            })),
            1);
}

LS_FN void last_words() {
  if (ls::thread_idx().x == 0) ls::print("last words\n");
  ls::check(ls::thread_idx().x == 0);
}

TEST(Process, ExitFinishesPendingWorkAndSparesGlobals) {
  EXPECT_IN_NEW_PROCESS("last words.*without waiting for work that failed.*destructor saw 7", {
    struct global {
      std::optional<ls::buffer<int>> data;
      ~global() {
        data->queue().fill(*data, 7);
        fmt::print(stderr, "destructor saw {}\n", data->to_vector().back());
      }
    };
    static global made_first;
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const ls::queue queue{ls::device{"cpu"}};
    made_first.data.emplace(queue, 1'000'000);
    queue.launch<last_words>({.threads = 1});
  });
}

}  // namespace
