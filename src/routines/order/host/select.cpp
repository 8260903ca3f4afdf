#include "routines/order/host/tasks.hpp"

#include <bit>
#include <cstring>

namespace lockstep::order::host {
namespace {

constexpr int tile = select_job::tile, tile_words = tile / 32;

void pack_tiles(const select_job& job, i64 first, i64 last) {
  for (i64 t = first; t < last; ++t) {
    const u8* mask = job.mask + t * tile;
    u8 padded[tile];
    if (const i64 left = job.length - t * tile; left < tile) {
      std::fill(std::copy_n(mask, left, padded), std::end(padded), 0);
      mask = padded;
    }
    u64 byte_counts = 0;
    for (int w = 0; w < tile_words; ++w) {
      u32 word = 0;
      for (int k = 0; k < 4; ++k, mask += 8) {
        u64 eight = 0;
        std::memcpy(&eight, mask, 8);
        byte_counts += eight;
        word |= static_cast<u32>(eight * 0x0102040810204080 >> 56) << 8 * k;  // the low bit of each byte
      }
      job.words[t * tile_words + w] = word;
    }
    for (job.counts[t] = 0; byte_counts != 0; byte_counts >>= 8) job.counts[t] += static_cast<u8>(byte_counts);
  }
}

template <class T, bool Positions = false>
void select_tiles(const select_job& job, i64 first, i64 last) {
  T* out = static_cast<T*>(job.out) + (first == 0 ? 0 : job.counts[first - 1]);
  const T* const values = static_cast<const T*>(job.values);
  for (i64 w = first * tile_words; w < last * tile_words; w += 2) {
    for (u64 word = job.words[w] | u64{job.words[w + 1]} << 32; word != 0; word &= word - 1) {
      const i64 position = 32 * w + std::countr_zero(word);
      if constexpr (Positions)
        *out++ = position;
      else
        *out++ = values[position];
    }
  }
}

runner<select_job> for_tiles(const routines::call_site& site, void (*work)(const select_job&, i64, i64)) {
  return {0, [stream = &site.device.default_stream(), work](select_job job, std::byte*) {
            run_ranges(*stream, groups_of(tile, job.length), tile / 4, job, work);
          }};
}

}  // namespace

runner<select_job> pack_mask(const routines::call_site& site) { return for_tiles(site, pack_tiles); }

runner<select_job> select(const routines::call_site& site, std::size_t item_bytes) {
  if (site.operands.size() == 2) return for_tiles(site, select_tiles<i64, true>);
  if (item_bytes == 16) return for_tiles(site, select_tiles<u128>);
  return for_tiles(site, with_unsigned(item_bytes, []<class T>(T) { return &select_tiles<T>; }));
}

}  // namespace lockstep::order::host
