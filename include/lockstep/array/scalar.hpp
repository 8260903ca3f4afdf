// A C++ number on its way into an array.
#pragma once

#include <lockstep/detail/access.hpp>
#include <lockstep/dtype.hpp>

namespace lockstep {

/// Weak, like a Python number: beside an array it takes that array's precision, and only its kind (boolean, integer,
/// real or complex) can widen the result.
class scalar {
public:
  template <element T>
  scalar(T number) {
    if constexpr (detail::complex_number<T>) {
      state_ = {dtype_of<T>, 0, number.real(), number.imag()};
    } else if constexpr (std::is_floating_point_v<T>) {
      state_ = {dtype_of<T>, 0, number, 0};
    } else {
      state_ = {dtype_of<T>, static_cast<std::uint64_t>(number), static_cast<double>(number), 0};
    }
  }

private:
  friend struct detail::access;

  struct {
    dtype type;
    std::uint64_t integer;  ///< in two's complement
    double real, imag;
  } state_{};
};

}  // namespace lockstep
