#include "array/model_devices.hpp"

#include "backends/cpu/fiber.hpp"
#include "backends/cpu/host_device.hpp"
#include "backends/cpu/host_stream.hpp"
#include "runtime/registry.hpp"

#include <algorithm>
#include <deque>

namespace lockstep::testing {
namespace {

/// As much of CUDA as generated code uses. Threads take turns, so one that waits gives way until the rest have come.
constexpr const char* cuda_on_the_host = R"(
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static
#define memcpy __builtin_memcpy
#define REAL(name) \
  static double name(double a) { return __builtin_##name(a); } \
  static float name##f(float a) { return __builtin_##name##f(a); }
REAL(fabs) REAL(sqrt) REAL(floor) REAL(ceil) REAL(trunc) REAL(rint)
extern "C" double fmod(double, double);
extern "C" float fmodf(float, float);
#define __fmaf_rn __builtin_fmaf
#define __fma_rn __builtin_fma
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
template <class T> static T atomicAdd(T* at, T a) { const T old = *at; *at += a; return old; }
template <class T> static T atomicMax(T* at, T a) { const T old = *at; *at = old < a ? a : old; return old; }
template <class T> static T atomicCAS(T* at, T expected, T a) { const T old = *at; *at = old == expected ? a : old; return old; }

struct emulated_place { unsigned x; };
static struct emulated_block { emulated_place block, thread; unsigned threads; void (*give_way)(); } * emulated;
#define blockIdx emulated->block
#define threadIdx emulated->thread
struct emulated_barrier {
  unsigned here, round;
  void wait(unsigned all) {
    const unsigned mine = round;
    if (++here == all) here = 0, ++round;
    while (round == mine) emulated->give_way();
  }
};
static emulated_barrier emulated_blockwide, emulated_warps[32];
static void __syncthreads() { emulated_blockwide.wait(emulated->threads); }
template <class T> static T emulated_shuffle(T a, int from) {
  static T offered[2][1024];
  const unsigned thread = threadIdx.x, turn = emulated_warps[thread / 32].round & 1;
  offered[turn][thread] = a;
  emulated_warps[thread / 32].wait(32);
  return from < 0 || from > 31 ? a : offered[turn][thread / 32 * 32 + from];
}
template <class T> static T __shfl_up_sync(unsigned, T a, int by) { return emulated_shuffle(a, int(threadIdx.x % 32) - by); }
template <class T> static T __shfl_down_sync(unsigned, T a, int by) { return emulated_shuffle(a, threadIdx.x % 32 + by); }
template <class T> static T __shfl_xor_sync(unsigned, T a, int by) { return emulated_shuffle(a, threadIdx.x % 32 ^ by); }
)";

// Unoptimised code is much quicker to compile, and the grids are small.
constexpr const char* unoptimised = "#pragma GCC optimize (\"O0\")\n";

constexpr const char* entry_on_the_host = R"(
template <class P> static void emulated_call(void (*kernel)(P), const void* bytes) { kernel(*(const P*)bytes); }
extern "C" void emulated_run(emulated_block* block, const void* bytes) { emulated = block, emulated_call(lockstep_run, bytes); }
)";

/// Runs the threads of a block. A warp goes on until it is stuck, and the warps take turns in a changing order, so that
/// a missing barrier shows.
class block_emulator {
public:
  static void run(void* function, std::int64_t blocks, int threads, const void* parameter) {
    static block_emulator only;
    current = &only;
    only.entry_ = reinterpret_cast<entry*>(function);
    only.parameter_ = parameter;
    while (std::ssize(only.threads_) < threads) only.threads_.emplace_back(thread_body);
    for (std::int64_t block = blocks - 1; block >= 0; --block) only.run_block(static_cast<unsigned>(block), threads);
  }

private:
  struct shared_state {
    unsigned block, thread, threads;
    void (*give_way)();
  };
  using entry = void(shared_state*, const void*);

  static void give_way() { current->threads_[current->state_.thread].switch_to(current->host_); }

  static void thread_body() {
    while (true) {
      current->entry_(&current->state_, current->parameter_);
      current->finished_[current->state_.thread] = true;
      give_way();
    }
  }

  void run_block(unsigned block, int threads) {
    constexpr int warp = 32;
    state_ = {block, 0, static_cast<unsigned>(threads), give_way};
    finished_.assign(threads, false);
    while (std::ranges::count(finished_, false) > 0)
      for (int k = 0; k < threads; k += warp)
        for (int turn = 0; turn < 4 * warp; ++turn) {
          state_.thread = (block % 2 == 0 ? k : threads - warp - k) + turn % warp;
          if (!finished_[state_.thread]) host_.switch_to(threads_[state_.thread]);
        }
  }

  static inline block_emulator* current = nullptr;
  entry* entry_ = nullptr;
  const void* parameter_ = nullptr;
  shared_state state_{};
  cpu::fiber host_;
  std::deque<cpu::fiber> threads_;
  std::vector<char> finished_;
};

class past_event final : public cpu::host_event {
public:
  [[nodiscard]] bool done() const override { return true; }
  void wait() const override {}
  void wait_quietly() const noexcept override {}
};

class instant_stream final : public cpu::host_stream {
public:
  using host_stream::host_stream;

  void launch(void* function, std::int64_t blocks, int threads, std::span<const std::byte> parameter) override {
    run_tasks(1, [=](std::int64_t) { block_emulator::run(function, blocks, threads, parameter.data()); });
  }

  [[nodiscard]] std::shared_ptr<runtime::event> record() override { return std::make_shared<past_event>(); }
  [[nodiscard]] std::shared_ptr<runtime::event> record_time() override { return record(); }
  void wait_for(const std::shared_ptr<runtime::event>& point) override { point->wait_quietly(); }

private:
  void submit(std::int64_t count, cpu::task work) override {
    for (std::int64_t index = count - 1; index >= 0; --index) work(index);
  }
  [[nodiscard]] bool idle() const override { return true; }
};

class emulated_module final : public runtime::module {
public:
  explicit emulated_module(std::shared_ptr<const runtime::module> code) : code_(std::move(code)) {}
  [[nodiscard]] void* function(const char* /*name*/) const override { return code_->function("emulated_run"); }

private:
  std::shared_ptr<const runtime::module> code_;
};

class model_device final : public cpu::host_device {
public:
  model_device(const std::string& id, runtime::code_target target)
      : host_device(id, id, 1,
                    [](host_device& owner) -> std::shared_ptr<runtime::stream> {
                      return std::make_shared<instant_stream>(owner);
                    }),
        target_(target) {}

  [[nodiscard]] runtime::code_target target() const override { return target_; }
  void synchronize() override {}

  [[nodiscard]] std::shared_ptr<const runtime::module> compile(const std::string& source, math_mode mode) override {
    if (target_.model == runtime::execution_model::simd) return host_device::compile(source, mode);
    return std::make_shared<emulated_module>(
        host_device::compile(std::string{unoptimised} + cuda_on_the_host + source + entry_on_the_host, mode));
  }

private:
  runtime::code_target target_;
};

}  // namespace

device emulated_gpu() {
  static auto* const only = new model_device{
      "emulated", {.model = runtime::execution_model::simt, .dialect = "cuda", .warp_size = 32, .workers = 2}};
  return runtime::handle_of(*only);
}

device emulated_desktop_gpu() {
  static auto* const only = new model_device{"desktop",
                                             {.model = runtime::execution_model::simt,
                                              .dialect = "cuda",
                                              .warp_size = 32,
                                              .workers = 1,
                                              .float64_ratio = 1 << 17,
                                              .watchdog = true}};
  return runtime::handle_of(*only);
}

device cramped_cpu() {
  static auto* const only = new model_device{"cramped",
                                             {.model = runtime::execution_model::simd,
                                              .dialect = "vector-c++",
                                              .vector_bytes = 16,
                                              .vector_registers = 16,
                                              .cache_bytes = 128 << 10,
                                              .workers = 5}};
  return runtime::handle_of(*only);
}

}  // namespace lockstep::testing
