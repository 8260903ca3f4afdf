// The host's half of `print` and `check`: the same text from every device.
#pragma once

#include <lockstep/detail/kernel_abi.hpp>

#include <span>
#include <string>

namespace lockstep::runtime {

/// Writes to standard output in order of launch, block and thread.
void print_messages(std::span<const detail::message> messages);

/// "file:line: ls::check failed in thread (3, 0, 0) of block (1, 0, 0): text"
[[nodiscard]] std::string describe_failure(const detail::message& failure);

}  // namespace lockstep::runtime
