// What an AMD GPU offers a thread, from Clang's built-ins alone: compiling needs neither ROCm's headers nor its device
// libraries. Generated array code gets this text too, so it includes nothing.
#pragma once

#ifdef __HIP__
#define LS_AMD_FN __attribute__((device, always_inline)) inline

namespace lockstep::detail::amd {

struct triple {
  unsigned x, y, z;
};

LS_AMD_FN triple thread_idx() {
  return {__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workitem_id_z()};
}
LS_AMD_FN triple block_idx() {
  return {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()};
}
LS_AMD_FN triple block_dim() {
  return {__builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(),
          __builtin_amdgcn_workgroup_size_z()};
}
/// The hardware counts a grid in threads.
LS_AMD_FN triple grid_dim() {
  const triple block = block_dim();
  return {__builtin_amdgcn_grid_size_x() / block.x, __builtin_amdgcn_grid_size_y() / block.y,
          __builtin_amdgcn_grid_size_z() / block.z};
}

/// Rises from one launch of a queue to the next. Clang has no built-in for it.
__attribute__((device)) unsigned long long launch_number() asm("llvm.amdgcn.dispatch.id");

/// The bytes of shared memory from `start` to the end of what the block has.
LS_AMD_FN unsigned shared_bytes_from(void* start) {
  using packet_word = const __attribute__((address_space(4))) unsigned;
  using shared_byte = __attribute__((address_space(3))) char;
  constexpr int group_segment_size = 7;  // its place in HSA's dispatch packet
  return ((packet_word*)__builtin_amdgcn_dispatch_ptr())[group_segment_size] -
         static_cast<unsigned>(reinterpret_cast<unsigned long>((shared_byte*)start));
}

LS_AMD_FN int lane() { return static_cast<int>(__builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0))); }

/// The `word` of a lane of this warp.
LS_AMD_FN unsigned from_lane(unsigned word, int source) {
  return static_cast<unsigned>(__builtin_amdgcn_ds_bpermute(4 * source, static_cast<int>(word)));
}

LS_AMD_FN unsigned long long ballot(bool vote) {
  constexpr int not_equal = 33;  // LLVM's number for the comparison
  return __builtin_amdgcn_uicmp(vote, 0, not_equal);
}

LS_AMD_FN void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

LS_AMD_FN void warp_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// Before Clang 18, the built-in root is the hardware's approximation. Such a hiprtc brings ROCm's library with it.
#if __clang_major__ < 18
LS_AMD_FN int warp_size() { return __AMDGCN_WAVEFRONT_SIZE; }
LS_AMD_FN double sqrt(double x) { return __ocml_sqrt_f64(x); }
LS_AMD_FN float sqrt(float x) { return static_cast<float>(__ocml_sqrt_f64(x)); }
#else
LS_AMD_FN int warp_size() { return static_cast<int>(__builtin_amdgcn_wavefrontsize()); }
LS_AMD_FN double sqrt(double x) { return __builtin_sqrt(x); }
LS_AMD_FN float sqrt(float x) { return __builtin_sqrtf(x); }
#endif

/// Long division, in which each step is exact. The built-in goes by way of a rounded quotient.
template <class Real>
LS_AMD_FN Real fmod(Real x, Real y) {
  const Real divisor = y < 0 ? -y : y;
  Real rest = x < 0 ? -x : x, step = divisor;
  if (!(divisor > 0) || !__builtin_isfinite(x)) return static_cast<Real>(__builtin_nanf(""));
  while (step + step <= rest) step += step;
  for (;; step /= 2) {
    if (rest >= step) rest -= step;
    if (step == divisor) return x < 0 ? -rest : rest;
  }
}

}  // namespace lockstep::detail::amd

#undef LS_AMD_FN
#endif
