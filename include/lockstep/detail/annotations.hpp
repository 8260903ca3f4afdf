// Marks for code that is compiled for both the host and a GPU. Includes no standard header, for NVRTC's sake.
#pragma once

#if defined(__CUDACC__)
#define LS_FN __host__ __device__ inline
#elif defined(__HIP__)
#define LS_FN __attribute__((host, device)) inline  // HIP's headers, which define the usual marks, are not needed
#else
#define LS_FN inline
#endif

/// In place of `constexpr`, before a table at namespace scope that kernels index.
#ifdef __CUDA_ARCH__
#define LS_CONSTANT static __device__ constexpr
#else
#define LS_CONSTANT constexpr
#endif

// Defined while a function is compiled for a GPU, and while source text is at run time, without any host code.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define LS_DETAIL_ON_GPU
#endif
#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
#define LS_DETAIL_GPU_TEXT
#endif
