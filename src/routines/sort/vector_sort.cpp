#include "routines/sort/vector_sort.hpp"

#include "ir/wide_vectors.hpp"
#include "os/per_thread.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <type_traits>

namespace lockstep::routines {
namespace {

/// Highway sorts signed integers, which vectors compare best, and whose order does not depend on its release.
template <class Bits>
struct signed_keys {
  using Key = std::make_signed_t<Bits>;

#include "routines/float_format.h"

  /// Reverses the order of the negative floats. It is its own inverse.
  static Bits mirrored(Bits bits, Bits magnitude_mask) {
    return bits ^ (static_cast<Bits>(static_cast<Key>(bits) >> (8 * sizeof(Bits) - 1)) & magnitude_mask);
  }

  static bool sort(const Bits* from, Bits* to, i64 count, Bits flip, bool is_float) {
    const Bits magnitude_mask = is_float ? ~sign_bit() : 0, order = is_float ? flip : flip ^ sign_bit();
    Bits has_ties = 0;
    for (i64 k = 0; k < count; ++k) {
      const Bits element = from[k];
      has_ties |= Bits{element == sign_bit()} | Bits{(element & ~sign_bit()) > infinity_bits()};
      to[k] = mirrored(element, magnitude_mask) ^ order;
    }
    if (is_float && has_ties != 0) return false;
    os::per_thread<hwy::Sorter>()(reinterpret_cast<Key*>(to), static_cast<std::size_t>(count), hwy::SortAscending{});
    for (i64 k = 0; k < count; ++k) to[k] = mirrored(to[k] ^ order, magnitude_mask);
    return true;
  }
};

LOCKSTEP_WIDE_VECTORS bool sort_bits(const u32* from, u32* to, i64 count, u32 flip, bool is_float) {
  return signed_keys<u32>::sort(from, to, count, flip, is_float);
}
LOCKSTEP_WIDE_VECTORS bool sort_bits(const u64* from, u64* to, i64 count, u64 flip, bool is_float) {
  return signed_keys<u64>::sort(from, to, count, flip, is_float);
}

}  // namespace

bool try_vector_sort(const u32* from, u32* to, i64 count, u32 flip, bool is_float) {
  return sort_bits(from, to, count, flip, is_float);
}
bool try_vector_sort(const u64* from, u64* to, i64 count, u64 flip, bool is_float) {
  return sort_bits(from, to, count, flip, is_float);
}

}  // namespace lockstep::routines
