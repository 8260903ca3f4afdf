// An Arm processor, played by qemu, that runs functions on this process's memory.
//
// Cross-building the library would take minutes. Instead all that `new` gives lies in a file that qemu maps at the
// same address, so the library here can hand its pointers to generated code there.
#pragma once

#include <lockstep/device.hpp>

#include <functional>

namespace lockstep::testing::arm {

inline constexpr const char *compiler = "aarch64-linux-gnu-g++", *emulator = "qemu-aarch64";

/// Runs `work` on a stack that is shared too. All that follows must be used from there.
void with_shared_stack(std::function<void()> work);

/// Compiles a shared library with these flags, and gives a stand-in for its function. That may take up to eight
/// pointers or integers.
[[nodiscard]] void* function_of(std::string_view source, const std::vector<std::string>& flags, const char* name);

/// A CPU with Arm's vectors, whose generated code runs there.
[[nodiscard]] device cpu();

/// How often a stand-in has been called.
[[nodiscard]] long calls_made();

}  // namespace lockstep::testing::arm
