#include "backends/cpu/processor.hpp"

#include "os/resources.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

namespace lockstep::cpu {
namespace {

/// Only the first core's paragraph: on a large machine the whole file takes milliseconds to read.
std::string first_core_description() {
  std::ifstream file{"/proc/cpuinfo"};
  std::string text;
  for (std::string line; std::getline(file, line) && !line.empty();) text += line + '\n';
  return text;
}

processor examine() {
  utsname system{};
  uname(&system);
  const std::string description = first_core_description();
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
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) found.cache_bytes = static_cast<int>(bytes);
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
