// Marks for code that is compiled for both the host and a GPU. Includes no standard header, for NVRTC's sake.
#pragma once

#if defined(__CUDACC__) || defined(__HIPCC__)
#define LS_FN __host__ __device__ inline
#else
#define LS_FN inline
#endif

/// In place of `constexpr`, before a table at namespace scope that kernels index.
#ifdef __CUDA_ARCH__
#define LS_CONSTANT static __device__ constexpr
#else
#define LS_CONSTANT constexpr
#endif
