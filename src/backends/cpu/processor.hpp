// The host's processor.
#pragma once

#include <string>

namespace lockstep::cpu {

struct processor {
  std::string name;
  std::string architecture;
  std::string identity;  ///< all that can change what a compiler makes for the native processor
  int vector_bytes = 16;
  int vector_registers = 16;
  int cache_bytes = 512 << 10;  ///< of one core's second level
};

[[nodiscard]] const processor& host_processor();

}  // namespace lockstep::cpu
