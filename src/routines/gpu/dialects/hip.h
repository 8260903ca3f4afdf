// The HIP back end defines CUDA's names. Where a warp has 64 lanes, each half counts as one warp.
#include "routines/gpu/dialects/cuda.h"
