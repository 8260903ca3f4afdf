// What `ls::compile` puts before a kernel's text. The library holds a copy of this header and all that it includes.
#pragma once

#include <lockstep/detail/kernel_entry.hpp>
#include <lockstep/kernel/vocabulary.hpp>

namespace ls = lockstep;

#ifdef __HIPCC_RTC__  // it makes these `long long`, where the host has `long`
#define int64_t lockstep_int64_t
#define uint64_t lockstep_uint64_t
#endif

// NVRTC has no <cstdint> or <cstddef>.
namespace std {
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = lockstep::index_t;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = decltype(sizeof 0);
using size_t = decltype(sizeof 0);
using ptrdiff_t = lockstep::index_t;
}  // namespace std

using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::ptrdiff_t, std::size_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;
