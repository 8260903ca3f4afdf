#include "backends/cpu/processor.hpp"

#include "os/resources.hpp"

#include <sys/utsname.h>

namespace lockstep::cpu {
namespace {

processor examine() {
  utsname system{};
  uname(&system);
  const std::string description = os::describe_first_core();
  processor found;
  found.architecture = system.machine;
  found.name = os::field_of(description, "model name").value_or(found.architecture + " CPU");
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    found.architecture = "x86-64 AVX-512";
    found.vector_bytes = 64;
    found.vector_registers = 32;
  } else if (__builtin_cpu_supports("avx2")) {
    found.architecture = "x86-64 AVX2";
    found.vector_bytes = 32;
  } else {
    found.architecture = "x86-64 SSE";
  }
#elif defined(__aarch64__)
  found.vector_registers = 32;
#endif
  if (const int bytes = os::level2_cache_bytes(); bytes > 0) found.cache_bytes = bytes;
  found.identity = found.architecture + ' ' + found.name;
  for (const char* key : {"vendor_id", "cpu family", "model", "flags", "CPU implementer", "CPU part", "Features"}) {
    found.identity.append("\n").append(os::field_of(description, key).value_or(""));
  }
  return found;
}

}  // namespace

const processor& host_processor() {
  static const processor* const found = new processor{examine()};
  return *found;
}

}  // namespace lockstep::cpu
