// An in-order command queue.
#pragma once

#include "backends/opencl/context.hpp"
#include "runtime/backend.hpp"

namespace lockstep::opencl {

[[nodiscard]] std::shared_ptr<runtime::stream> make_stream(context& owner);

/// What a user's kernel meets here.
[[noreturn]] void refuse_kernel(const context& owner);

}  // namespace lockstep::opencl
