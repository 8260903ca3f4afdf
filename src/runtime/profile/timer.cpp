#include "runtime/profile/timer.hpp"

#include "os/library_search.hpp"
#include "os/resources.hpp"
#include "os/shared_library.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/registry.hpp"

namespace lockstep {
namespace runtime {
namespace {

/// NVTX's named ranges. The toolkit's library passes each call on to the tool that NVTX_INJECTION64_PATH names.
struct nvtx_calls {
  int (*push)(const char*);
  int (*pop)();
};

std::optional<nvtx_calls> load_nvtx() {
  if (os::environment("NVTX_INJECTION64_PATH").empty()) return {};
  std::vector<std::filesystem::path> folders = os::cuda_folders("nvtx");
  folders.insert(folders.begin(), "");  // the loader's own search
  for (const std::filesystem::path& folder : folders) {
    // The library changed its name with CUDA 12.9.
    for (const char* file : {"libnvtx3interop.so.1", "libnvToolsExt.so.1"}) {
      const auto library = os::shared_library::try_open(folder / file);
      if (!library) continue;
      const nvtx_calls calls{reinterpret_cast<int (*)(const char*)>(library->find("nvtxRangePushA")),
                             reinterpret_cast<int (*)()>(library->find("nvtxRangePop"))};
      if (calls.push != nullptr && calls.pop != nullptr) return calls;
    }
  }
  warn_once(
      "a tool listens to NVTX, but libnvtx3interop.so.1 was not found, so it gets no ranges from Lockstep; install the "
      "CUDA toolkit, or run `pip install nvidia-nvtx`");
  return {};
}

/// Null unless such a tool started this process.
const nvtx_calls* nvtx() {
  static const std::optional<nvtx_calls> calls = load_nvtx();
  return calls ? &*calls : nullptr;
}

}  // namespace

struct timer::state {
  stream* on;
  timed_work record;
  int exceptions = std::uncaught_exceptions();
  untimed parts{};
};

void timer::start(stream& on, const std::string& device_id, work what) {
  const nvtx_calls* const tool = nvtx();
  running_ = new state{&on, {device_id, std::move(what), on.record_time(), nullptr}};
  if (tool != nullptr) tool->push(running_->record.what.name.c_str());
}

void timer::stop() noexcept {
  const std::unique_ptr<state> ended{running_};
  if (const nvtx_calls* const tool = nvtx()) tool->pop();
  if (std::uncaught_exceptions() > ended->exceptions) return;
  try {
    ended->record.end = ended->on->record_time();
    record_work(std::move(ended->record));
  } catch (const std::exception&) {
    // The GPU is lost, which the next wait will say.
  }
}

}  // namespace runtime

void push_range(std::string_view name) {
  const runtime::nvtx_calls* const tool = runtime::nvtx();
  if (tool == nullptr) return;
  runtime::flush_all();
  tool->push(std::string{name}.c_str());
}

void pop_range() noexcept {
  const runtime::nvtx_calls* const tool = runtime::nvtx();
  if (tool == nullptr) return;
  try {
    runtime::flush_all();
  } catch (const std::exception&) {
    // The arrays stay pending, so whoever needs them meets the same error.
  }
  tool->pop();
}

}  // namespace lockstep
