#include "check/allocations.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace lockstep::check {
namespace {

// As a float it is a signalling NaN, which no arithmetic gives, and as an index it is far out of range.
constexpr auto pattern = std::bit_cast<std::array<std::byte, 4>>(0x7FA5'C3E1U);
constexpr std::size_t word_bytes = pattern.size();
constexpr std::uint8_t whole_word = (1 << word_bytes) - 1;

}  // namespace

allocation::allocation(std::byte* data, std::size_t bytes, std::vector<const void*> made_at)
    : data_(data),
      bytes_(bytes),
      made_at_(std::move(made_at)),
      unwritten_((bytes + word_bytes - 1) / word_bytes, whole_word) {
  std::byte* const first = data - margin;
  for (std::size_t i = 0; i < bytes + 2 * margin; ++i) first[i] = pattern[i % word_bytes];
}

std::uint8_t allocation::unwritten_in(std::size_t word) {
  std::uint8_t& mask = unwritten_[word];
  const std::byte* const held = data_ + word * word_bytes;
  for (std::size_t i = 0; mask != 0 && i < word_bytes; ++i) {
    if ((mask >> i & 1) != 0 && held[i] != pattern[i]) mask = 0;
  }
  // The last few bytes might match by chance, so they count only after a word that matches too.
  const bool partial = (word + 1) * word_bytes > bytes_;
  if (partial && mask == whole_word && !std::equal(pattern.begin(), pattern.end(), held - word_bytes)) mask = 0;
  return mask;
}

bool allocation::access(std::size_t offset, std::size_t bytes, bool writes) {
  bool any_written = false;
  for (const std::size_t end = offset + bytes; offset < end;) {
    const std::size_t word = offset / word_bytes, first = offset % word_bytes;
    const std::size_t count = std::min(word_bytes - first, end - offset);
    const unsigned touched = ((1U << count) - 1) << first;
    any_written |= (unwritten_in(word) & touched) != touched;
    if (writes) unwritten_[word] &= ~touched;
    offset += count;
  }
  return any_written;
}

allocation* find(allocations& all, std::uintptr_t address) {
  auto after = all.upper_bound(address + allocation::margin);
  if (after == all.begin()) return nullptr;
  allocation& candidate = (--after)->second;
  return address < candidate.address() + candidate.bytes() + allocation::margin ? &candidate : nullptr;
}

}  // namespace lockstep::check
