// What `lockstep run` costs: compiling, starting from the cache, and checking.
#include <cstdlib>

#include "../kernels/report.hpp"
#include "os/files.hpp"
#include "os/process.hpp"

namespace {

namespace os = lockstep::os;

void run(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {LOCKSTEP_COMMAND, "run", "--device", "cpu"});
  const os::process_result result = os::run_process(arguments);
  if (result.status != 0) throw std::runtime_error(result.output);
}

}  // namespace

int main() {
  const std::string add_scalar = LOCKSTEP_SOURCE_DIR "/examples/kernels/02_add_scalar.cpp";
  const std::string million = LOCKSTEP_SOURCE_DIR "/bench/command/million_threads.cpp";
  const os::scratch_folder cache;
  setenv("LOCKSTEP_CACHE_DIR", (cache.path() / "cache").c_str(), 1);

  std::printf("The command, on the CPU\n");
  report("lockstep run add_scalar, empty cache", median_seconds(3, [&] {
           std::filesystem::remove_all(cache.path() / "cache");
           run({add_scalar});
         }));
  report("lockstep run add_scalar, cached", median_seconds(9, [&] { run({add_scalar}); }));
  for (const std::string kernel : {"add", "sum"}) {
    report("lockstep run --check, 2^20 threads, " + kernel,
           median_seconds(3, [&] { run({"--check", million, kernel}); }), "plain",
           median_seconds(3, [&] { run({million, kernel}); }));
  }
}
