// Runs source that is meant for an AMD GPU on the CPU's fibers, with Clang's built-ins played by the kernel vocabulary.
#pragma once

#include <array>
#include <string>

namespace lockstep::testing {

/// Compiles all of a text that hiprtc was given. Throws `compile_error`.
[[nodiscard]] void* load_played(std::string source);
/// Null if the module has no such kernel.
[[nodiscard]] void* played_kernel(void* module, const std::string& name);
[[nodiscard]] void* played_variable(void* module, const char* name);

void run_played(void* kernel, int warp_size, std::array<unsigned, 3> grid, std::array<unsigned, 3> block,
                void** arguments);

}  // namespace lockstep::testing
