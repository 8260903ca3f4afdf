// OpenBLAS, found at run time, so that only a program that uses it pays for its start-up and its threads.
#pragma once

#include "backends/math_libraries.hpp"
#include "os/shared_library.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace lockstep::cpu {

/// A function of BLAS or LAPACK. It takes integers and letters by value, and passes them as Fortran wants.
class fortran_function {
public:
  explicit fortran_function(void* address) : address_(address) {}

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    call(widened(arguments)...);
  }

private:
  /// Our hosts are little-endian, so a library with integers of 32 bits reads the right half of these.
  template <class T>
  static auto widened(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return static_cast<const void*>(value);
    } else {
      return static_cast<std::int64_t>(value);
    }
  }
  static const void* address_of(const void* pointer) { return pointer; }
  static const void* address_of(const std::int64_t& number) { return &number; }

  template <class... Arguments>
  void call(Arguments... arguments) const {
    // The length of each letter follows the arguments. No function that we call has more than two letters.
    using signature = void(decltype(address_of(arguments))..., std::size_t, std::size_t);
    reinterpret_cast<signature*>(address_)(address_of(arguments)..., 1, 1);
  }

  void* address_;
};

class openblas {
public:
  /// The copy that the process has open already, such as NumPy's, else one from a Python wheel beside this library,
  /// else the system's. Throws `device_error`, which says what to install.
  [[nodiscard]] static const openblas& get();

  /// `name` is LAPACK's, such as "dgetrf". Throws `device_error`.
  [[nodiscard]] fortran_function function(const std::string& name) const;
  /// Of the integers in arrays: 4 or 8.
  [[nodiscard]] std::size_t integer_bytes() const { return integer_bytes_; }
  /// Throws `value_error` if the library's integers cannot hold it.
  void require_fits(std::int64_t extent) const;

  /// Keeps the library to at most this many threads until the last limit ends. Others in the process may share it.
  class thread_limit {
  public:
    thread_limit(const openblas& library, int threads);
    thread_limit(const thread_limit&) = delete;
    thread_limit& operator=(const thread_limit&) = delete;
    ~thread_limit();

  private:
    const openblas* library_;
  };

private:
  openblas();
  bool adopt(const std::string& path);
  [[nodiscard]] void* symbol(const std::string& name) const;

  std::optional<os::shared_library> opened_;
  std::string prefix_, suffix_;  // the wheels rename every function
  std::size_t integer_bytes_ = 4;
  int (*get_threads_)() = nullptr;
  void (*set_threads_)(int) = nullptr;
};

// In blas.cpp and lapack.cpp.
[[nodiscard]] ir::prepared_routine prepare_product(runtime::device& on, const libraries::product& problem);
[[nodiscard]] ir::prepared_routine prepare_factorisation(runtime::device& on,
                                                         const libraries::factorisation_problem& problem);

}  // namespace lockstep::cpu
