// How `stream::launch` reaches memory on an OpenCL device, whose addresses are made up and mean nothing to a kernel.
//
// A kernel takes some buffers, and then one struct. The launch's bytes are an address in each buffer, and then the
// struct. The back end defines these for the kernel's source:
//   LS_AT(T, buffer, address)            the `global T*` that an address in that buffer stands for
//   LS_REPORT(buffer, witness, address)  fills the `ir::fault_cell` at a host address, by the stream's next event
//   LS_HAS_FLOAT64                       if it has
#pragma once

#include <cstddef>
#include <cstdint>

namespace lockstep::runtime {

/// The address to give for the buffer of `LS_REPORT`.
inline constexpr std::uint64_t report_address = 1;

/// Every device takes arguments of this size. After a longer launch's buffers comes a `global` pointer to the struct.
inline constexpr std::size_t most_argument_bytes = 1024;

}  // namespace lockstep::runtime
