// Streams and events of a GPU.
#pragma once

#include "backends/cuda/kernels.hpp"

namespace lockstep::cuda {

[[nodiscard]] std::shared_ptr<runtime::stream> make_stream(context& gpu, kernel_loader& kernels);
/// Throws `value_error` if the stream is of another context.
[[nodiscard]] std::shared_ptr<runtime::stream> borrow_stream(context& gpu, kernel_loader& kernels, void* native);

}  // namespace lockstep::cuda
