// Marks the few loops that decide whether the interpreter keeps up with NumPy, to be compiled for AVX2 and FMA too.
#pragma once

// The choice among the copies is made before ThreadSanitizer is ready.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__) && __GNUC__ >= 12
#define LOCKSTEP_WIDE_VECTORS [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define LOCKSTEP_WIDE_VECTORS
#endif
