// From an ordinary function to what a device can start. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/message.hpp>

namespace lockstep::detail {

/// A parameter as it travels: without `const` or `&`.
template <class T>
struct plain_of : identity<T> {};
template <class T>
struct plain_of<const T> : identity<T> {};
template <class T>
struct plain_of<T&> : plain_of<T> {};
template <class T>
struct plain_of<T&&> : plain_of<T> {};
template <class T>
using plain = typename plain_of<T>::type;

template <class Result, class... Parameters>
struct signature {};

template <class Result, class... Parameters>
LS_FN constexpr signature<Result, Parameters...> signature_of(Result (*)(Parameters...)) {
  return {};
}

template <int Index, class Signature>
struct parameter_at;
template <int Index, class Result, class First, class... Rest>
struct parameter_at<Index, signature<Result, First, Rest...>> : parameter_at<Index - 1, signature<Result, Rest...>> {};
// In strides, since NVRTC follows a recursion only 200 deep.
template <int Index, class Result, class A, class B, class C, class D, class... Rest>
  requires(Index >= 4)
struct parameter_at<Index, signature<Result, A, B, C, D, Rest...>>
    : parameter_at<Index - 4, signature<Result, Rest...>> {};
template <class Result, class First, class... Rest>
struct parameter_at<0, signature<Result, First, Rest...>> : plain_of<First> {};

/// The same number for a type in a program and in a text compiled apart from it: its size, kind and elements.
template <class T>
LS_FN constexpr unsigned long long fingerprint_of() {
  unsigned long long kind = 0;
  if constexpr (requires { typename T::element_type; }) {
    using element = typename T::element_type;
    kind = 8 + (one_of<element, plain<element>> ? 0 : 1) + 16 * fingerprint_of<plain<element>>();
  } else if constexpr (integer<T>) {
    kind = static_cast<T>(-1) > 0 ? 1 : 2;
  } else if constexpr (arithmetic<T>) {
    kind = 3;
  }
  return kind * 8191 + sizeof(T);
}

template <class Result, class... Parameters>
LS_FN constexpr unsigned long long fingerprint_of(signature<Result, Parameters...>) {
  unsigned long long print = one_of<Result, void> ? 1 : 2;
  ((print = print * 0x100000001b3 + fingerprint_of<plain<Parameters>>()), ...);
  return print;
}

#ifndef LS_DETAIL_GPU_TEXT

// Flattened, the kernel is the body of this loop, and the stores to `this_thread` melt into the loop's counters.
template <auto Kernel, class... Arguments>
inline void run_range(cpu_block& block, const thread_range range, const Arguments... arguments) {
  cpu_thread& self = this_thread;
  self.block = &block;
  self.waited = false;
  // Counting in the grid makes a kernel's `if (i < n)` a test of the loop's own counter, which GCC can split the loop
  // on and then vectorise. The masks change nothing, but tell it that `i >= 0` holds.
  constexpr index_t any_in_block = 1023, any_in_grid = (index_t{1} << 41) - 1;
  const index_t origin =
      (static_cast<index_t>(block.block_idx[0]) * static_cast<index_t>(block.block_dim[0])) & any_in_grid;
  for (index_t z = range.first[2]; z < range.last[2]; ++z) {
    for (index_t y = range.first[1]; y < range.last[1]; ++y) {
      for (index_t x = origin + (range.first[0] & any_in_block); x < origin + range.last[0]; ++x) {
        self.idx = {x - origin, y, z, x};
        Kernel(arguments...);
        if (self.waited) return;
        self.idx.forget();
      }
    }
  }
  self.idx = {};
}

template <int... Index>
struct indices {};
template <int Count, int... Index>
struct indices_below : indices_below<Count - 1, Count - 1, Index...> {};
template <int... Index>
struct indices_below<0, Index...> : identity<indices<Index...>> {};

template <auto Kernel, class Indices, class... Parameters>
struct cpu_kernel;

template <auto Kernel, int... Index, class... Parameters>
struct cpu_kernel<Kernel, indices<Index...>, Parameters...> {
  [[gnu::flatten]] static void run(cpu_block& block, const thread_range& range) {
    run_range<Kernel, Parameters...>(block, range, *static_cast<const Parameters*>(block.arguments[Index])...);
  }
};

template <auto Kernel, class Result, class... Parameters>
constexpr cpu_entry cpu_entry_of(signature<Result, Parameters...>) {
  return cpu_kernel<Kernel, typename indices_below<sizeof...(Parameters)>::type, plain<Parameters>...>::run;
}

#endif

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)

// Both are static, so that a kernel is paired with its own file's pointer to the mailbox.
template <auto Kernel, class... Parameters>
static __global__ void entry(Parameters... arguments) {
  Kernel(arguments...);
}

/// A `gpu_resolver`.
template <auto Kernel, class... Parameters>
static int resolve_entry(void** function, void** mailbox_pointer) {
  cudaError_t status = cudaGetFuncBySymbol(reinterpret_cast<cudaFunction_t*>(function),
                                           reinterpret_cast<const void*>(&entry<Kernel, Parameters...>));
  if (status == cudaSuccess) status = cudaGetSymbolAddress(mailbox_pointer, lockstep_mailbox);
  if (status != cudaSuccess) cudaGetLastError();  // it becomes an exception, not the program's last CUDA error
  return status;
}

#elif defined(__HIP__) && !defined(__HIPCC_RTC__)

template <auto Kernel, class... Parameters>
static __attribute__((global)) void entry(Parameters... arguments) {
  Kernel(arguments...);
}

template <auto Kernel, class... Parameters>
static int resolve_entry(void** function, void** mailbox_pointer) {
  *function = reinterpret_cast<void*>(&entry<Kernel, Parameters...>);
  *mailbox_pointer = static_cast<void*>(&lockstep_mailbox);
  return 0;
}

#endif

}  // namespace lockstep::detail
