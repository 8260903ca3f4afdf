// What the test and its server under qemu agree on.
#pragma once

#include <cstdint>

namespace lockstep::testing::arm {

using word = std::uint64_t;

/// Both map one file here, so a pointer into it means the same to both.
inline constexpr word shared_address = word{1} << 36, shared_bytes = word{1} << 31;

/// The server begins with this.
struct greeting {
  word dlopen, dlsym;
};

/// The answer is the function's result.
struct call {
  word function, arguments[8];
};

}  // namespace lockstep::testing::arm
