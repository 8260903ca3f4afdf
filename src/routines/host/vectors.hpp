// Running code of the library itself on wider vectors than it was built for.
#pragma once

namespace lockstep::routines {

#if defined(__x86_64__)

[[nodiscard]] inline bool has_wide_vectors() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

/// Compiles `work`, with all that it calls, for vectors of 32 bytes. Needs `has_wide_vectors`.
template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_wide_vectors(const Work& work) {
  work();
}

#else

[[nodiscard]] inline bool has_wide_vectors() { return true; }

template <class Work>
[[gnu::flatten]] void with_wide_vectors(const Work& work) {
  work();
}

#endif

}  // namespace lockstep::routines
