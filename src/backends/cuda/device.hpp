// GPUs behind a `driver` table. The `hip` back end shares them.
#pragma once

#include "backends/cuda/kernels.hpp"

namespace lockstep::cuda {

/// What differs between two vendors' GPUs.
struct gpu_vendor {
  driver (*load_driver)();
  std::string (*architecture)(const context& gpu, int ordinal);
  std::unique_ptr<kernel_loader> (*make_loader)(context& gpu, const runtime::device_description& about, int ordinal);
  runtime::peak_rates (*peak)(const context& gpu, int ordinal) = nullptr;  ///< null if the driver does not report it
};

template <class Loader>
[[nodiscard]] std::unique_ptr<kernel_loader> make_loader(context& gpu, const runtime::device_description& about,
                                                         int ordinal) {
  return std::make_unique<Loader>(gpu, about, ordinal);
}

[[nodiscard]] runtime::discovery discover_gpus(const gpu_vendor& vendor);

/// `offset` chooses the axis of a limit that has three.
[[nodiscard]] int attribute_of(const context& gpu, int ordinal, device_attribute which, int offset = 0);

}  // namespace lockstep::cuda
