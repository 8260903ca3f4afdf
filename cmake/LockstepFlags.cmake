# The flags that kernels need. The CMake functions and the `lockstep` command both take them from here.

# Reproducible mode rounds each operation once, as written.
set(LOCKSTEP_HOST_EXACT_FLAGS -ffp-contract=off)
set(LOCKSTEP_NVCC_EXACT_FLAGS --fmad=false)
set(LOCKSTEP_HOST_FAST_FLAGS -ffp-contract=fast -DLOCKSTEP_FAST_MATH=1)
set(LOCKSTEP_NVCC_FAST_FLAGS --use_fast_math)

# Where the processor has FMA, the vectoriser of these releases fuses a complex product despite -ffp-contract=off.
set(LOCKSTEP_FUSING_GCC_VERSIONS 12.1 12.2)
set(LOCKSTEP_FUSING_GCC_FLAGS -fno-tree-vectorize)

# nvcc only warns of a host call in a kernel, and then leaves the kernel empty.
set(LOCKSTEP_NVCC_FLAGS -x cu -std=c++20 --diag-error=20011,20013,20014,20015)

# Clang compiles for AMD's GPUs. Kernels need neither ROCm's headers nor its device libraries, nor Clang's wrappers of
# the standard headers, which need ROCm's. The caller adds the folder of Clang's own headers again.
set(LOCKSTEP_HIP_FLAGS -x hip -std=c++20 -fPIC -nogpuinc -nogpulib -nobuiltininc -fno-hip-new-launch-api
                       -mcode-object-version=4  # which every ROCm loads
                       -fno-gpu-flush-denormals-to-zero -fhip-fp32-correctly-rounded-divide-sqrt)
# Before that release, its square root needs those libraries.
set(LOCKSTEP_OLDEST_HIP_CLANG 18)
set(LOCKSTEP_HIP_COMPILERS amdclang++ clang++-23 clang++-22 clang++-21 clang++-20 clang++-19 clang++-18 clang++)

# Machine code for each of these that nvcc knows, and PTX for the last of them.
set(LOCKSTEP_COMMON_ARCHITECTURES 75 80 86 90 100 120)
