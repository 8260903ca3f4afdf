// The kernel's half of `print` and `check`. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/kernel/grid.hpp>

// Set by the library before a kernel of this file first runs.
#if defined(__CUDACC_RTC__)
extern "C" {
__device__ lockstep::detail::mailbox* lockstep_mailbox;
}
#elif defined(__CUDACC__)
[[maybe_unused]] static __device__ lockstep::detail::mailbox* lockstep_mailbox;
#elif defined(__HIPCC_RTC__)
extern "C" {
__attribute__((device, used)) lockstep::detail::mailbox* lockstep_mailbox;
}
#elif defined(__HIP__)
[[maybe_unused]] static __attribute__((device)) lockstep::detail::mailbox* lockstep_mailbox;  // `used` would hide it
#endif

namespace lockstep::detail {

/// Never defined: its name is the message when a format is refused at compile time.
#ifdef __CUDACC__
__host__ __device__
#elif defined(__HIP__)
__attribute__((host, device))
#endif
    void
    the_format_needs_one_pair_of_braces_for_each_value();

/// A literal with one `{}` for each value, and the place where it stands.
template <class... Values>
struct format_for {
  LS_FN consteval format_for(const char* literal, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : text(literal), site{file, line} {
    unsigned fields = 0;
    for (const char* at = literal; *at != 0; ++at) {
      if (at[0] == '{' && at[1] == '{') {
        ++at;
      } else if (at[0] == '{') {
        ++fields;
      }
    }
    if (fields != sizeof...(Values)) the_format_needs_one_pair_of_braces_for_each_value();
  }

  const char* text;
  call_site site;
};

template <class... Values>
using format = exactly<format_for<Values...>>;

class message_writer {
public:
  LS_FN message_writer(message& target, int line) : target_(&target) {
    const dim3 block = block_idx(), thread = thread_idx();
    const index_t places[2][3] = {{block.x, block.y, block.z}, {thread.x, thread.y, thread.z}};
    for (int axis = 0; axis < 3; ++axis) {
      target.block[axis] = static_cast<unsigned>(places[0][axis]);
      target.thread[axis] = static_cast<unsigned>(places[1][axis]);
    }
    target.line = line;
  }

  LS_FN void text(const char* characters) {
    do {
      byte(*characters);
    } while (*characters++ != 0);
  }

  template <class T>
  LS_FN void value(const T& given) {
    if constexpr (one_of<T, bool, char>) {
      tagged(one_of<T, bool> ? value_tag::boolean : value_tag::character, given);
    } else if constexpr (real<T>) {
      tagged(one_of<T, float> ? value_tag::float32 : value_tag::float64, given);
    } else if constexpr (one_of<T, unsigned long, unsigned long long>) {
      tagged(value_tag::unsigned_integer, static_cast<unsigned long long>(given));
    } else if constexpr (integer<T> || __is_enum(T)) {
      tagged(value_tag::signed_integer, static_cast<long long>(given));
    } else if constexpr (one_of<T, dim3>) {
      tagged(value_tag::triple, given);
    } else if constexpr (one_of<T, const char*, char*>) {
      byte(static_cast<char>(value_tag::text));
      text(given);
    } else {
      static_assert(sizeof(T) == 0, "ls::print and ls::check take numbers, characters, C strings and dim3");
    }
  }

  LS_FN void finish() { target_->size = size_; }

private:
  LS_FN void byte(char next) {
    if (size_ < message::capacity) target_->bytes[size_] = next;
    ++size_;
  }

  template <class T>
  LS_FN void tagged(value_tag tag, T given) {
    byte(static_cast<char>(tag));
    for (unsigned at = 0; at < sizeof given; ++at) byte(reinterpret_cast<const char*>(&given)[at]);
  }

  message* target_;
  int size_ = 0;
};

/// `site.file` is null for `print`.
template <class... Values>
LS_FN void compose(message& target, call_site site, const char* format, Values... values) {
  message_writer writer{target, site.line};
  if (site.file != nullptr) writer.text(site.file);
  writer.text(format);
  (writer.value(values), ...);
  writer.finish();
}

#ifdef __CUDA_ARCH__

/// False if the slot still holds a message that the host has not read.
template <class... Values>
__device__ bool post(message& slot, unsigned sequence, call_site site, const char* format, Values... values) {
  volatile unsigned& state = slot.state;
  if (state != message::empty || atomicCAS(&slot.state, message::empty, message::being_written) != message::empty)
    return false;
  slot.sequence = sequence;
  asm("mov.u64 %0, %%gridid;" : "=l"(slot.launch));
  compose(slot, site, format, values...);
  __threadfence_system();
  state = message::ready;
  return true;
}

// There is no mailbox if only `<<<>>>` has launched the kernels of a file.
template <class... Values>
__device__ __noinline__ void send_print(const char* format, Values... values) {
  mailbox* const box = lockstep_mailbox;
  if (box == nullptr) return;
  const unsigned sequence = atomicAdd(&box->sent, 1U);
  if (!post(box->printed[sequence % mailbox::slots], sequence, {}, format, values...)) atomicAdd(&box->dropped, 1U);
}

template <class... Values>
__device__ __noinline__ void post_failure(call_site site, const char* format, Values... values) {
  if (lockstep_mailbox == nullptr) __trap();
  post(lockstep_mailbox->failure, 0, site, format, values...);
}

/// Only the thread ends: a trap would cost the process its GPU.
template <class... Values>
__device__ __forceinline__ void send_failure(call_site site, const char* format, Values... values) {
  post_failure(site, format, values...);
  asm volatile("exit;");
}

#elif defined(__HIP_DEVICE_COMPILE__)

/// As for CUDA. These atomics reach the host.
template <class... Values>
LS_FN bool post(message& slot, unsigned sequence, call_site site, const char* format, Values... values) {
  unsigned expected = message::empty;
  if (!__atomic_compare_exchange_n(&slot.state, &expected, message::being_written, false, __ATOMIC_ACQUIRE,
                                   __ATOMIC_RELAXED)) {
    return false;
  }
  slot.sequence = sequence;
  slot.launch = amd::launch_number();
  compose(slot, site, format, values...);
  __atomic_store_n(&slot.state, message::ready, __ATOMIC_RELEASE);
  return true;
}

template <class... Values>
LS_FN void send_print(const char* format, Values... values) {
  mailbox* const box = lockstep_mailbox;
  if (box == nullptr) return;
  const unsigned sequence = __atomic_fetch_add(&box->sent, 1U, __ATOMIC_RELAXED);
  if (!post(box->printed[sequence % mailbox::slots], sequence, {}, format, values...))
    __atomic_fetch_add(&box->dropped, 1U, __ATOMIC_RELAXED);
}

/// A call of its own, so that the lane which got the slot has filled it before any other goes on.
template <class... Values>
__attribute__((noinline)) LS_FN void post_failure(call_site site, const char* format, Values... values) {
  if (lockstep_mailbox == nullptr) __builtin_trap();
  post(lockstep_mailbox->failure, 0, site, format, values...);
}

/// The whole warp ends, since one lane cannot.
template <class... Values>
LS_FN void send_failure(call_site site, const char* format, Values... values) {
  post_failure(site, format, values...);
  __builtin_amdgcn_endpgm();
}

#else

template <class... Values>
[[gnu::noinline]] void send_print(const char* format, Values... values) {
  message text{};
  compose(text, {}, format, values...);
  this_thread.block->print(*this_thread.block, text);
}

template <class... Values>
[[noreturn, gnu::noinline, gnu::cold]] void send_failure(call_site site, const char* format, Values... values) {
  message text{};
  compose(text, site, format, values...);
  this_thread.block->fail(*this_thread.block, text);
  __builtin_unreachable();
}

#endif

}  // namespace lockstep::detail
