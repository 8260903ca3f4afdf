// The .h files of this folder are portable source: what C++, CUDA, HIP and OpenCL C have in common, with a few macros.
// This defines those macros for the host, as gpu/dialects does for a GPU.
//
// Portable source has no templates. A file that depends on a type names it `Element`, `Part` or `Bits`. A GPU's source
// defines these first, and the host includes the file in the body of a class template, after host/element_members.h.
#pragma once

#include <cstdint>

#define FUNCTION static inline
#define CONSTANT(name, value) static constexpr int name = value
#define UNROLLED _Pragma("GCC unroll 8")
#define NOT_UNROLLED _Pragma("GCC unroll 1")
#define IN_GLOBAL
#define IN_TABLE

namespace lockstep::routines {

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using f32 = float;
using f64 = double;

#include "routines/integers.h"

}  // namespace lockstep::routines
