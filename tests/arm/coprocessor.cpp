#include "arm/coprocessor.hpp"

#include <lockstep/error.hpp>

#include "arm/protocol.hpp"
#include "backends/cpu/compiler.hpp"
#include "backends/cpu/host_device.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "runtime/registry.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <future>
#include <utility>

namespace lockstep::testing::arm {
namespace {

int shared_file() {
  static const int file = [] {
    const int made = memfd_create("shared-with-arm", 0);
    void* const wanted = reinterpret_cast<void*>(shared_address);
    if (ftruncate(made, shared_bytes) != 0 ||
        mmap(wanted, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, made, 0) != wanted) {
      std::abort();
    }
    return made;
  }();
  return file;
}

/// Nothing is given back.
std::byte* take_shared(std::size_t bytes, std::size_t alignment) {
  static constinit std::atomic<std::size_t> used{0};
  shared_file();
  const std::size_t start = used.fetch_add(bytes + alignment);
  if (start + bytes + alignment > shared_bytes) throw std::bad_alloc{};
  return reinterpret_cast<std::byte*>(shared_address + (start + alignment - 1) / alignment * alignment);
}

word shared_copy(const std::string& text) {
  return reinterpret_cast<word>(std::strcpy(reinterpret_cast<char*>(take_shared(text.size() + 1, 1)), text.c_str()));
}

/// The library compiles on several threads.
class server {
public:
  static server& get() {
    static server only;
    return only;
  }

  word ask(const call& request) {
    const std::scoped_lock lock{mutex_};
    ++calls;
    word result = 0;
    if (send(socket_, &request, sizeof request, MSG_NOSIGNAL) < 0 || read(socket_, &result, sizeof result) <= 0)
      throw error("the Arm code has crashed");
    return result;
  }

  word load(std::string_view source, std::vector<std::string> flags) {
    flags.insert(flags.end(), {"-x", "c++", "-"});
    const std::string file = build(flags, source);
    const word library = ask({hello_.dlopen, {shared_copy(file), RTLD_NOW}});
    if (library == 0) throw error("cannot load " + file);
    return library;
  }

  word find(word library, const std::string& name) { return ask({hello_.dlsym, {library, shared_copy(name)}}); }

  long calls = 0;

private:
  server() {
    const std::string program =
        build({LOCKSTEP_SOURCE_DIR "/tests/arm/server.cpp", "-std=c++17", "-Wl,--no-as-needed", "-lm"}, "");
    const std::filesystem::path libc = os::run_process({compiler, "-print-file-name=libc.so.6"}).output;
    int ends[2] = {};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    socket_ = ends[0];
    const int theirs = dup(ends[1]);
    std::vector<std::string> words{
        emulator, "-L", libc.parent_path() / "..", program, std::to_string(shared_file()), std::to_string(theirs)};
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t k = 0; k < words.size(); ++k) arguments[k] = words[k].data();
    pid_t child = 0;
    posix_spawnp(&child, emulator, nullptr, nullptr, arguments.data(), environ);
    close(theirs);
    close(ends[1]);
    if (read(socket_, &hello_, sizeof hello_) <= 0) throw error("qemu did not start the server");
  }

  std::string build(std::vector<std::string> flags, std::string_view source) {
    const std::string file = folder_.path() / std::to_string(files_++);
    flags.insert(flags.begin(), {compiler, "-o", file});
    if (const auto result = os::run_process(flags, source); result.status != 0) throw compile_error(result.output);
    return file;
  }

  os::scratch_folder folder_;
  std::mutex mutex_;
  std::atomic<int> files_{0};
  int socket_ = -1;
  greeting hello_{};
};

// The library calls plain function pointers, so each remote function takes one of a fixed set.
constexpr std::size_t most_functions = 1024;
std::array<word, most_functions> remote;

template <std::size_t Index>
word stand_in(word a, word b, word c, word d, word e, word f, word g, word h) {
  return server::get().ask({remote[Index], {a, b, c, d, e, f, g, h}});
}

void* stand_in_for(word function) {
  static constexpr auto all = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{stand_in<Index>...};
  }(std::make_index_sequence<most_functions>{});
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  std::size_t index = 0;
  while (remote.at(index) != 0 && remote[index] != function) ++index;
  remote[index] = function;
  return reinterpret_cast<void*>(all[index]);
}

class arm_module final : public runtime::module {
public:
  arm_module(std::string_view source, const std::vector<std::string>& flags)
      : library_(server::get().load(source, flags)) {}

  [[nodiscard]] void* function(const char* name) const override {
    return stand_in_for(server::get().find(library_, name));
  }

private:
  word library_;
};

class shared_memory final : public runtime::memory_source {
  [[nodiscard]] std::byte* take(std::size_t bytes) override { return take_shared(bytes, 256); }
  void give_back(std::byte* /*block*/, std::size_t /*bytes*/) override {}
  void synchronize() override {}
  [[nodiscard]] std::size_t free_bytes() override { return shared_bytes; }
  [[nodiscard]] bool on_host() const override { return true; }
};

class arm_device final : public cpu::host_device {
public:
  // The reference's streams work in the calling thread.
  arm_device()
      : host_device("arm", "arm", 1,
                    [](host_device&) { return runtime::state_of(lockstep::device{"reference"}).make_stream(); }) {}

  [[nodiscard]] runtime::code_target target() const override {
    return {.model = runtime::execution_model::simd,
            .dialect = "vector-c++",
            .vector_bytes = 16,
            .vector_registers = 32,
            .cache_bytes = 1 << 20};
  }
  void synchronize() override { default_stream().synchronize(); }
  [[nodiscard]] runtime::memory_pool& pool() override { return pool_; }
  [[nodiscard]] runtime::memory_pool& host_pool() override { return pool_; }

  [[nodiscard]] std::shared_ptr<const runtime::module> compile(const std::string& source, math_mode mode) override {
    return std::make_shared<arm_module>(source, cpu::portable_flags({.source = source, .mode = mode}));
  }

private:
  shared_memory memory_;
  runtime::memory_pool pool_{"arm", memory_, true};
};

}  // namespace

void with_shared_stack(std::function<void()> work) {
  constexpr std::size_t bytes = 8 << 20;
  std::packaged_task<void()> task{std::move(work)};
  pthread_attr_t stack;
  pthread_attr_init(&stack);
  pthread_attr_setstack(&stack, take_shared(bytes, 4096), bytes);
  const auto run = [](void* given) -> void* { return (*static_cast<decltype(task)*>(given))(), nullptr; };
  pthread_t thread{};
  if (pthread_create(&thread, &stack, run, &task) != 0) throw error("cannot start a thread");
  pthread_join(thread, nullptr);
  task.get_future().get();
}

void* function_of(std::string_view source, const std::vector<std::string>& flags, const char* name) {
  return arm_module{source, flags}.function(name);
}

device cpu() { return runtime::handle_of(os::immortal<arm_device>()); }

long calls_made() { return server::get().calls; }

}  // namespace lockstep::testing::arm

void* operator new(std::size_t bytes) { return lockstep::testing::arm::take_shared(bytes, 16); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return lockstep::testing::arm::take_shared(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* /*block*/) noexcept {}
void operator delete(void* /*block*/, std::size_t /*bytes*/) noexcept {}
void operator delete(void* /*block*/, std::align_val_t /*alignment*/) noexcept {}
void operator delete(void* /*block*/, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {}
