#include "hip/played_gpu.hpp"

#include <lockstep/detail/kernel_entry.hpp>
#include <lockstep/error.hpp>
#include <lockstep/kernel/block.hpp>
#include <lockstep/kernel/warp.hpp>

#include "backends/cpu/block_runner.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "support/settings.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <atomic>

namespace lockstep::testing {
namespace {

/// The text below declares it again.
struct services {
  unsigned (*place)(int of, int axis);
  int (*warp_size)();
  int (*lane)();
  int (*from_lane)(int value, int lane);
  lane_mask (*ballot)(bool vote);
  void (*barrier)();
};

constexpr services on_fibers{[](int of, int axis) {
                               const dim3 all = std::array{thread_idx, block_idx, block_dim, global_dim}[of]();
                               return static_cast<unsigned>(std::array{all.x, all.y, all.z}[axis]);
                             },
                             warp_size,
                             lane_id,
                             [](int value, int lane) { return shuffle(value, lane); },
                             [](bool vote) { return ballot(vote); },
                             [] { barrier(); }};

constexpr const char* built_ins = R"(
#define __HIP__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __clang_major__ 18
#define __device__
#define __global__
#define __shared__ static
#define __forceinline__ inline
static const struct played_services {
  unsigned (*place)(int, int); int (*warp_size)(); int (*lane)(); int (*from_lane)(int, int);
  unsigned long long (*ballot)(bool); void (*barrier)();
} * played;
#define PLAY(name, of) \
  static unsigned __builtin_amdgcn_##name##_x() { return played->place(of, 0); } \
  static unsigned __builtin_amdgcn_##name##_y() { return played->place(of, 1); } \
  static unsigned __builtin_amdgcn_##name##_z() { return played->place(of, 2); }
PLAY(workitem_id, 0) PLAY(workgroup_id, 1) PLAY(workgroup_size, 2) PLAY(grid_size, 3)
#define __builtin_amdgcn_wavefrontsize() played->warp_size()
#define __builtin_amdgcn_mbcnt_lo(all, before) (before + (played->lane() < 32 ? played->lane() : 32))
#define __builtin_amdgcn_mbcnt_hi(all, before) (before + (played->lane() < 32 ? 0 : played->lane() - 32))
#define __builtin_amdgcn_ds_bpermute(address, value) played->from_lane(value, (address) / 4)
#define __builtin_amdgcn_uicmp(a, b, not_equal) played->ballot(a != b)
#define __builtin_amdgcn_s_barrier() played->barrier()
#define __builtin_amdgcn_wave_barrier() played->ballot(true)
#define __builtin_amdgcn_fence(...)
#define __builtin_amdgcn_dispatch_ptr() 0
#define __builtin_amdgcn_endpgm __builtin_trap
unsigned long long played_launch() asm("llvm.amdgcn.dispatch.id");
unsigned long long played_launch() { return 0; }
template <class T> static T __atomic_fetch_max(T* at, T value, int) { const T old = *at; *at = old < value ? value : old; return old; }
template <class... P> static void played_call(void (*kernel)(P...), void** arguments) {
  struct in_order { in_order(void (*to)(P...), P... given) { to(given...); } };
  in_order{kernel, *(P*)*arguments++...};
}
)";

/// Such a function is all that a module's kernel can be, to the mock.
using entry = void(const services*, void** arguments);

void run_thread(entry* kernel, void** arguments) { kernel(&on_fibers, arguments); }

std::string entry_for(std::string_view kernel) {
  return fmt::format(
      "\nextern \"C\" [[gnu::visibility(\"default\")]] void played_{0}(const played_services* s, void** a) "
      "{{ played = s; played_call({0}, a); }}\n",
      kernel);
}

/// A routine's kernel may stand in an #if, so its entry goes just before it.
std::string with_routine_entries(std::string source) {
  for (const std::string_view mark : {"\nKERNEL(", "\nRESIDENT_KERNEL("}) {
    for (std::size_t at = source.find(mark); at != std::string::npos; at = source.find(mark, at + 1)) {
      const std::size_t start = at + mark.size();
      const std::string name = source.substr(start, source.find_first_of(",)", start) - start);
      const std::string entry = fmt::format("\nextern \"C\" void {}(Job);{}", name, entry_for(name));
      source.insert(at, entry);
      at += entry.size();
    }
  }
  return source;
}

std::string entries_of(std::string_view source) {
  std::string text = "\n#pragma GCC visibility push(default)\n";
  if (source.find(runtime::mailbox_symbol) != std::string_view::npos)
    text += fmt::format("void* played_{0} = &{0};\n", runtime::mailbox_symbol);
  constexpr std::string_view mark = "\nextern \"C\" __global__ ";
  for (std::size_t at = source.find(mark); at != std::string_view::npos; at = source.find(mark, at + 1)) {
    const std::string_view line = source.substr(at, source.find('{', at) - at),
                           before = line.substr(0, line.rfind('('));
    text += entry_for(before.substr(before.rfind(' ') + 1));
  }
  return text;
}

}  // namespace

void* load_played(std::string source) {
  const std::string_view shared = "LS_SHARED __attribute__((shared))";
  if (const std::size_t at = source.find(shared); at != std::string::npos)
    source.replace(at, shared.size(), "LS_SHARED static");
  static os::scratch_folder folder;
  static std::atomic<int> modules{0};
  const std::string file = folder.path() / std::to_string(modules++);
  const auto [status, output] =
      os::run_process({get_host_compiler(), "-std=c++20", "-w", "-fPIC", "-shared", "-nostdlib", "-fvisibility=hidden",
                       "-fwrapv", "-ffp-contract=off", "-fno-exceptions", "-x", "c++", "-", "-o", file},
                      built_ins + with_routine_entries(source) + entries_of(source));
  if (status != 0) throw compile_error(output);
  void* const module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw compile_error(dlerror());
  return module;
}

void* played_kernel(void* module, const std::string& name) { return dlsym(module, ("played_" + name).c_str()); }
void* played_variable(void* module, const char* name) { return *static_cast<void**>(played_kernel(module, name)); }

void run_played(void* kernel, int warp_size, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                void** arguments) {
  const detail::parameter_form pointer{sizeof(void*), -1, false, {}};
  const runtime::kernel code{.name = "played", .parameters = {pointer, pointer}, .source = {}};
  void* own_arguments[] = {static_cast<void*>(&kernel), static_cast<void*>(&arguments)};
  const runtime::kernel_launch launch{
      .code = &code,
      .grid = {grid[0], grid[1], grid[2]},
      .block = {static_cast<int>(block[0]), static_cast<int>(block[1]), static_cast<int>(block[2])},
      .arguments = own_arguments};
  const changed<get_cpu_warp_size, set_cpu_warp_size> warp{warp_size};
  cpu::grid_run{launch, detail::cpu_entry_of<run_thread>(detail::signature_of(run_thread)), false}.run_blocks(
      0, launch.blocks());
}

}  // namespace lockstep::testing
