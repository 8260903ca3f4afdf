// The `hip` devices: those of `cuda`, with AMD's runtime in the driver's table and AMD's way of loading kernels.
#include <lockstep/error.hpp>

#include "backends/cuda/device.hpp"
#include "backends/hip/driver.hpp"
#include "backends/hip/hiprtc.hpp"
#include "os/library_search.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

namespace lockstep::hip {
namespace {

class amd_kernels final : public cuda::kernel_loader_with<hiprtc> {
public:
  amd_kernels(cuda::context& gpu, const runtime::device_description& about, int ordinal)
      : kernel_loader_with(gpu, about), target_(architecture_of(ordinal)) {}

private:
  [[nodiscard]] hiprtc open_compiler() override {
    return hiprtc{target_, os::file_holding(reinterpret_cast<const void*>(calls().hipInit))};
  }

  [[noreturn]] void refuse(const runtime::kernel& code, std::string_view why) const {
    throw device_error(
        fmt::format("queue.launch: kernel {0} cannot run on {1} ({2}): {3}. Rebuild with `lockstep build --target {4}` "
                    "(CMake: -DCMAKE_HIP_ARCHITECTURES={4}), or use the cpu device",
                    code.name, about().id, about().name, why, about().properties.architecture));
  }

  [[nodiscard]] loaded_kernel load_kernel(const runtime::kernel& code) override {
    if (!code.source.empty()) return load_text(code);
    if (code.built_for != detail::gpu_api::hip) refuse(code, "it was not compiled for AMD's GPUs");
    void *symbol = nullptr, *mailbox_symbol = nullptr, *mailbox_pointer = nullptr;
    code.gpu(&symbol, &mailbox_symbol);

    function_attributes found{};
    const status loaded = calls().hipFuncGetAttributes(&found, symbol);
    if (loaded == status::no_binary_for_gpu || loaded == invalid_device_function)
      refuse(code, "the program has no code for this GPU");
    gpu().check(loaded, "load kernel " + code.name);
    gpu().check(calls().hipGetSymbolAddress(&mailbox_pointer, mailbox_symbol), "load kernel " + code.name);
    gpu().connect_mailbox(mailbox_pointer);
    return {.function = symbol,
            .launch = launch_symbol,
            .max_block_threads = found.max_block_threads,
            .registers = found.registers,
            .static_shared_bytes = found.static_shared_bytes};
  }

  std::string target_;  // with its features, which code must agree with
};

std::string plain_architecture(const cuda::context& gpu, int ordinal) {
  const std::string target = architecture_of(ordinal);
  if (target.empty()) throw device_error(fmt::format("{} does not tell its architecture; check rocminfo", gpu.id()));
  return target.substr(0, target.find(':'));
}

runtime::discovery discover() {
  return cuda::discover_gpus({load_driver, plain_architecture, cuda::make_loader<amd_kernels>});
}

const runtime::backend_registration registration{
    {.api = "hip", .preference = 20, .discover = discover, .only_if_named = true, .kernels = detail::gpu_api::hip}};

}  // namespace
}  // namespace lockstep::hip
