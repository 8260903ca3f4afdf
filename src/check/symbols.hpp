// From addresses in the running program to its source, by way of binutils, which every compiler brings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::check {

/// "FILE:LINE" for each call that these return addresses stand for, inlined ones too, innermost first. Calls within
/// Lockstep's and the standard headers are left out.
[[nodiscard]] std::vector<std::string> source_lines(const std::vector<const void*>& return_addresses);

/// On the CPU, a variable in shared memory is a thread-local one.
struct thread_local_variable {
  std::string name;  ///< with its scope
  std::uintptr_t address = 0;
  std::size_t bytes = 0;
};

/// Those of the binary that holds `code`, as the calling thread has them, by address. The thread has used one of them.
[[nodiscard]] std::vector<thread_local_variable> thread_local_variables(const void* code);

}  // namespace lockstep::check
