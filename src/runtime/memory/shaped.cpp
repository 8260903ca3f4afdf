#include <lockstep/error.hpp>
#include <lockstep/shaped.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace lockstep::detail {

void check_buffer_shape(std::initializer_list<index_t> extents, index_t size) {
  index_t product = 1;
  bool possible = true;
  for (const index_t extent : extents) {
    possible = possible && extent >= 0 && !__builtin_mul_overflow(product, extent, &product);
  }
  if (!possible || product != size) {
    throw value_error{
        fmt::format("ls::shaped: shape ({}) does not fit a buffer of {} elements; give extents that multiply to that "
                    "size, or take a subbuffer first",
                    fmt::join(extents, ", "), size)};
  }
}

}  // namespace lockstep::detail
