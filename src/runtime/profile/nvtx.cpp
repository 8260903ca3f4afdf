// NVTX, through the toolkit's library, which passes each call on to the tool that NVTX_INJECTION64_PATH names.
#include "runtime/profile/nvtx.hpp"

#include "os/library_search.hpp"
#include "os/resources.hpp"
#include "os/shared_library.hpp"
#include "runtime/diagnostics.hpp"

#include <optional>

namespace lockstep::runtime {
namespace {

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

}  // namespace

const nvtx_calls* nvtx() {
  static const std::optional<nvtx_calls> calls = load_nvtx();
  return calls ? &*calls : nullptr;
}

}  // namespace lockstep::runtime
