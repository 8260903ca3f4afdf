// Streams and events of a GPU.
#pragma once

#include "backends/cuda/kernels.hpp"

namespace lockstep::cuda {

/// With `follows_legacy`, it keeps order with CUDA's legacy default stream, in both directions.
[[nodiscard]] std::shared_ptr<runtime::stream> make_stream(context& gpu, kernel_loader& kernels,
                                                           bool follows_legacy = false);
/// Throws `value_error` if the stream is of another context.
[[nodiscard]] std::shared_ptr<runtime::stream> borrow_stream(context& gpu, kernel_loader& kernels, void* native);

}  // namespace lockstep::cuda
