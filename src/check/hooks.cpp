// The functions that code compiled with `instrumenting_flags` calls, in place of the sanitizers' run-time libraries.
// Outside a kernel they do nothing but the operation that they replace.
#include <fmt/core.h>

#include <cstdint>
#include <cstring>

#include "check/launch_trace.hpp"

namespace {

using lockstep::check::effect;
using lockstep::check::launch_trace;

inline void touch(const volatile void* address, std::size_t bytes, effect does, const void* code) {
  if (launch_trace* trace = launch_trace::current; trace != nullptr && bytes != 0)
    trace->touch(address, bytes, does, code);
}

/// An atomic write with release order is a fence and then the write.
inline void touch_atomically(const volatile void* address, std::size_t bytes, effect does, int order,
                             const void* code) {
  launch_trace* const trace = launch_trace::current;
  if (trace == nullptr) return;
  const bool releases = order == __ATOMIC_RELEASE || order == __ATOMIC_ACQ_REL || order == __ATOMIC_SEQ_CST;
  if (does != effect::atomic_read && releases) trace->fence();
  trace->touch(address, bytes, does, code);
}

/// The layouts that UBSan's hooks are given.
struct type_description {
  std::uint16_t kind;
  std::uint16_t info;  ///< of an integer: whether it is signed, then the logarithm of its bits
  char name[1];
};
struct subscript {
  const char* file;
  std::uint32_t line, column;
  const type_description* array;
  const type_description* index;
};

}  // namespace

#define CALLER __builtin_return_address(0)

#define ACCESS_HOOKS(prefix, bytes)                                                                 \
  void __tsan_##prefix##read##bytes(void* address) { touch(address, bytes, effect::read, CALLER); } \
  void __tsan_##prefix##write##bytes(void* address) { touch(address, bytes, effect::write, CALLER); }

#define UPDATE_HOOK(bits, name, builtin)                                                                        \
  std::uint##bits##_t __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* at, std::uint##bits##_t value, \
                                                   int order) {                                                 \
    touch_atomically(at, sizeof *at, effect::atomic_update, order, CALLER);                                     \
    return builtin(at, value, __ATOMIC_SEQ_CST);                                                                \
  }

#define COMPARE_HOOK(bits, name)                                                                        \
  int __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* at, std::uint##bits##_t* expected,     \
                                   std::uint##bits##_t value, int order, int) {                         \
    touch_atomically(at, sizeof *at, effect::atomic_update, order, CALLER);                             \
    return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }

#define ATOMIC_HOOKS(bits)                                                                                         \
  std::uint##bits##_t __tsan_atomic##bits##_load(const volatile std::uint##bits##_t* at, int order) {              \
    touch_atomically(at, sizeof *at, effect::atomic_read, order, CALLER);                                          \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                                                  \
  }                                                                                                                \
  void __tsan_atomic##bits##_store(volatile std::uint##bits##_t* at, std::uint##bits##_t value, int order) {       \
    touch_atomically(at, sizeof *at, effect::atomic_write, order, CALLER);                                         \
    __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                                                 \
  }                                                                                                                \
  std::uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                                  \
      volatile std::uint##bits##_t* at, std::uint##bits##_t expected, std::uint##bits##_t value, int order, int) { \
    touch_atomically(at, sizeof *at, effect::atomic_update, order, CALLER);                                        \
    return __sync_val_compare_and_swap(at, expected, value);                                                       \
  }                                                                                                                \
  COMPARE_HOOK(bits, compare_exchange_strong)                                                                      \
  COMPARE_HOOK(bits, compare_exchange_weak)                                                                        \
  UPDATE_HOOK(bits, exchange, __atomic_exchange_n)                                                                 \
  UPDATE_HOOK(bits, fetch_add, __atomic_fetch_add)                                                                 \
  UPDATE_HOOK(bits, fetch_sub, __atomic_fetch_sub)                                                                 \
  UPDATE_HOOK(bits, fetch_and, __atomic_fetch_and)                                                                 \
  UPDATE_HOOK(bits, fetch_or, __atomic_fetch_or)                                                                   \
  UPDATE_HOOK(bits, fetch_xor, __atomic_fetch_xor)                                                                 \
  UPDATE_HOOK(bits, fetch_nand, __atomic_fetch_nand)

// GCC leaves these calls alone, so the linker redirects them; Clang calls the second name.
#define COPY_HOOK(name)                                       \
  void* name(void* to, const void* from, std::size_t bytes) { \
    touch(from, bytes, effect::read, CALLER);                 \
    touch(to, bytes, effect::write, CALLER);                  \
    return std::memmove(to, from, bytes);                     \
  }

#define FILL_HOOK(name)                                \
  void* name(void* to, int value, std::size_t bytes) { \
    touch(to, bytes, effect::write, CALLER);           \
    return std::memset(to, value, bytes);              \
  }

#pragma GCC visibility push(default)
extern "C" {

ACCESS_HOOKS(, 1)
ACCESS_HOOKS(, 2)
ACCESS_HOOKS(, 4)
ACCESS_HOOKS(, 8)
ACCESS_HOOKS(, 16)
ACCESS_HOOKS(unaligned_, 2)
ACCESS_HOOKS(unaligned_, 4)
ACCESS_HOOKS(unaligned_, 8)
ACCESS_HOOKS(unaligned_, 16)

ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

COPY_HOOK(__wrap_memcpy)
COPY_HOOK(__tsan_memcpy)
COPY_HOOK(__wrap_memmove)
COPY_HOOK(__tsan_memmove)
FILL_HOOK(__wrap_memset)
FILL_HOOK(__tsan_memset)

void __tsan_read_range(void* address, std::size_t bytes) { touch(address, bytes, effect::read, CALLER); }
void __tsan_write_range(void* address, std::size_t bytes) { touch(address, bytes, effect::write, CALLER); }
void __tsan_vptr_read(void** address) { touch(address, sizeof *address, effect::read, CALLER); }
void __tsan_vptr_update(void** address, void* /*value*/) { touch(address, sizeof *address, effect::write, CALLER); }

void __tsan_init() {}

void __tsan_func_entry(void* call) {
  if (launch_trace::current != nullptr) launch_trace::current->enter(call);
}

void __tsan_func_exit() {
  if (launch_trace::current != nullptr) launch_trace::current->leave();
}

void __tsan_atomic_thread_fence(int /*order*/) {
  if (launch_trace::current != nullptr) launch_trace::current->fence();
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void __tsan_atomic_signal_fence(int /*order*/) {}

void __ubsan_handle_out_of_bounds(const subscript* place, std::uint64_t index) {
  if (launch_trace::current == nullptr) return;
  const bool is_signed = (place->index->info & 1) != 0;
  const int unused_bits = is_signed ? 64 - std::min(64, 1 << (place->index->info >> 1)) : 0;
  const char* const type = place->array->name;
  launch_trace::current->bad_index(static_cast<std::int64_t>(index << unused_bits) >> unused_bits,
                                   fmt::format("an array of type {}", type), CALLER);
}

void __ubsan_handle_divrem_overflow(const void* /*place*/, std::uint64_t /*dividend*/, std::uint64_t /*divisor*/) {
  if (launch_trace::current != nullptr) launch_trace::current->division_by_zero(CALLER);
}

void lockstep_check_bad_index(long long index, long long size) {
  if (launch_trace::current != nullptr)
    launch_trace::current->bad_index(index, fmt::format("{} elements", size), CALLER);
}

}  // extern "C"
#pragma GCC visibility pop
