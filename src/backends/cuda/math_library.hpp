// cuBLAS, cuFFT and cuSOLVER, found at run time. All of this needs the lock that `library_provider` takes.
#pragma once

#include <lockstep/error.hpp>

#include "backends/cuda/context.hpp"
#include "backends/math_libraries.hpp"
#include "os/shared_library.hpp"
#include "runtime/backend.hpp"

#include <map>

namespace lockstep::cuda {

/// Of a `cuda` device.
[[nodiscard]] context& context_of(runtime::device& gpu);

/// A function that returns a status. The arguments must have exactly the types that NVIDIA declares, but any pointer
/// stands for any other, and `int` for an enumeration.
class math_function {
public:
  math_function(void (*address)(), std::string name, int out_of_memory)
      : address_(address), name_(std::move(name)), out_of_memory_(out_of_memory) {}

  /// Needs a `context::scope`. Throws `device_error` or `out_of_memory`.
  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    if (const int code = attempt(arguments...); code != 0) fail(code);
  }
  template <class... Arguments>
  int attempt(Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(address_)(arguments...);
  }

private:
  [[noreturn]] void fail(int code) const;

  void (*address_)();
  std::string name_;
  int out_of_memory_;
};

class math_library {
public:
  using name = libraries::family;

  /// Of the newest major release that serves the GPU and its driver. Throws `device_error`, which says what to install.
  [[nodiscard]] static math_library& get(name which, runtime::device& gpu);

  /// `function` is what follows "cublas", "cufft" or "cusolverDn". Throws `device_error`.
  [[nodiscard]] math_function operator[](const std::string& function) const;
  /// Throws `device_error`, which ends with `remedy`, if this release has no such function.
  void require(const std::string& function, std::string_view remedy) const;
  /// Of cuBLAS or cuSOLVER: one for each GPU, which works on its default stream. Needs a `context::scope`.
  [[nodiscard]] void* handle(runtime::device& gpu);

private:
  math_library(name which, os::shared_library opened) : which_(which), opened_(std::move(opened)) {}

  name which_;
  os::shared_library opened_;
  std::map<runtime::device*, void*> handles_;
};

// In cublas.cpp, cusolver.cpp and cufft.cpp.
[[nodiscard]] ir::prepared_routine prepare_product(runtime::device& on, const libraries::product& problem);
[[nodiscard]] ir::prepared_routine prepare_factorisation(runtime::device& on,
                                                         const libraries::factorisation_problem& problem);
[[nodiscard]] ir::prepared_routine prepare_transform(runtime::device& on, const libraries::fourier_problem& problem);

}  // namespace lockstep::cuda
