// Marks for code that is compiled for both the host and a GPU. Includes no standard header, for NVRTC's sake.
#pragma once

#if defined(__CUDACC__) || defined(__HIPCC__)
#define LS_FN __host__ __device__ inline
#else
#define LS_FN inline
#endif
