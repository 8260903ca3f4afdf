// This process's place in the job: starting and ending MPI, its device, and failing for all.
#pragma once

#include <lockstep/device.hpp>

namespace lockstep::mpi {

[[noreturn]] void abort_job(std::string_view message);
/// With the message of the exception that is being handled.
[[noreturn]] void abort_for_exception();

/// Throws once MPI has been finalised.
void require_running(const char* call);

/// Whether MPI may be given addresses in this device's memory.
[[nodiscard]] bool reaches_memory_of(device on);

}  // namespace lockstep::mpi
