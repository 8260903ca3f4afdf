// LS_PTX lets inline PTX stand beside a portable fall-back:
//
//   #if LS_PTX
//     asm("popc.b32 %0, %1;" : "=r"(count) : "r"(word));
//   #else
//     count = ls::popcount(word);
//   #endif
#pragma once

/// The compute capability (90 for sm_90) while a function is being compiled for an NVIDIA GPU, and otherwise 0.
#ifdef __CUDA_ARCH__
#define LS_PTX (__CUDA_ARCH__ / 10)
#else
#define LS_PTX 0
#endif
