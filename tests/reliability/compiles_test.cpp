// What goes on during a compile. The compiler here waits until the test lets it through.
#include "array/support.hpp"
#include "os/files.hpp"
#include "support/processes.hpp"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

namespace {

using namespace ls::testing;
using ls::array;
namespace fs = std::filesystem;

/// For a process of its own, in which nothing is compiled yet.
class held_compiler {
public:
  held_compiler() {
    const fs::path script = folder_.path() / "compiler";
    std::ofstream{script} << "#!/bin/sh\ncd \"$(dirname \"$0\")\"\ntouch begun\n"
                             "for try in $(seq 3000); do [ -e released ] || sleep 0.02; done\n"
                             "cd \"$OLDPWD\"\nexec c++ \"$@\"\n";
    fs::permissions(script, fs::perms::owner_all);
    ls::set_default_device("cpu");
    ls::set_host_compiler(script.string());
    ls::set_cache_dir((folder_.path() / "cache").string());
  }

  void wait_until_begun() const {
    while (!fs::exists(folder_.path() / "begun")) std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  void release() const { const std::ofstream made{folder_.path() / "released"}; }

private:
  ls::os::scratch_folder folder_;
};

/// It is never interpreted.
array doubled_past_100(const array& start) {
  return ls::while_loop([](auto x) { return x < 100; }, [](auto x) { return x * 2; }, start);
}

TEST(Compiles, DoNotHoldUpAnotherThread) {
  EXPECT_IN_NEW_PROCESS("", {
    const held_compiler compiler;
    std::future<int> other =
        std::async(std::launch::async, [] { return doubled_past_100(ls::asarray({3})).item<int>(); });
    compiler.wait_until_begun();
    EXPECT_EQ((ls::asarray({4}) + 1).item<int>(), 5);
    EXPECT_EQ(other.wait_for(std::chrono::seconds{0}), std::future_status::timeout);
    compiler.release();
    EXPECT_EQ(other.get(), 192);
  });
}

TEST(Compiles, AreSharedByThreadsThatReadOnePendingArray) {
  EXPECT_IN_NEW_PROCESS("", {
    const held_compiler compiler;
    const array pending = doubled_past_100(ls::asarray({3}));
    const auto read = [&] { return pending.item<int>(); };
    std::future<int> first = std::async(std::launch::async, read), second = std::async(std::launch::async, read);
    compiler.wait_until_begun();
    compiler.release();
    EXPECT_EQ(first.get() + second.get(), 2 * 192);
    EXPECT_EQ(ls::stats().compiles, 1);
    EXPECT_EQ(ls::stats().launches, 1);
  });
}

TEST(Compiles, RunWhileTheCpuInterprets) {
  EXPECT_IN_NEW_PROCESS("", {
    const held_compiler compiler;
    const array a = ls::asarray(std::vector<float>(1'500'000, 2));
    const auto once = [&] { EXPECT_EQ(ls::sum(a * a).item<int>(), 6'000'000); };
    once();
    compiler.wait_until_begun();
    once();
    EXPECT_EQ(ls::stats().operations_interpreted, 4);
    compiler.release();
    EXPECT_EQ(counted(once).operations_interpreted, 0);
  });
}

TEST(Compiles, AreBegunAnewInAForkedChild) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads in a forked child";
#endif
  EXPECT_IN_NEW_PROCESS("", {
    const held_compiler compiler;
    const array a = ls::asarray(std::vector<float>(1'500'000, 2));
    const auto total = [&] { return ls::sum(a * a).item<int>(); };
    EXPECT_EQ(total(), 6'000'000);
    compiler.wait_until_begun();
    const pid_t child = in_child([&] {
      const always_compile always{true};
      return total() == 6'000'000 ? 0 : 1;
    });
    compiler.release();
    EXPECT_EQ(status_of(child), 0);
    ls::synchronize();
  });
}

}  // namespace
