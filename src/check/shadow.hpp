// What a launch has done so far to each piece of memory.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "check/ordering.hpp"

namespace lockstep::check {

/// Two accesses that nothing orders. Of many, two are enough: no thread made both, so any later thread differs
/// from the thread of one of them.
using witnesses = std::array<access, 2>;

class shadow {
public:
  /// Calls `visit(writes, reads)` for each piece of the range. Of the two, the one that this access does
  /// not add to is null where there has been no such access nearby.
  template <class Visit>
  void for_each_piece(std::uintptr_t address, std::size_t bytes, bool writes, Visit&& visit) {
    const int shift = std::countr_zero(address | bytes | widest_piece);
    for (const std::uintptr_t end = address + bytes; address < end;) {
      page& here = page_of(address);
      if (shift < here.shift) refine(here, shift);
      std::vector<witnesses>& own = writes ? here.writes : here.reads;
      if (own.empty()) own.resize(page_bytes >> here.shift);

      const std::size_t piece = address % page_bytes >> here.shift;
      visit(here.writes.empty() ? nullptr : &here.writes[piece], here.reads.empty() ? nullptr : &here.reads[piece]);
      address += std::size_t{1} << here.shift;
    }
  }

private:
  static constexpr std::size_t page_bytes = 1024;
  static constexpr std::size_t widest_piece = 8;

  /// Its pieces are as wide as the narrowest access to it.
  struct page {
    std::uintptr_t number = 0;
    int shift = std::countr_zero(widest_piece);
    std::vector<witnesses> writes, reads;
  };

  page& page_of(std::uintptr_t address) {
    const std::uintptr_t number = address / page_bytes;
    page*& recent = recent_[number % recent_.size()];
    if (recent == nullptr || recent->number != number) {
      recent = &pages_[number];
      recent->number = number;
    }
    return *recent;
  }

  static void refine(page& coarse, int shift) {
    for (std::vector<witnesses>* pieces : {&coarse.writes, &coarse.reads}) {
      if (pieces->empty()) continue;
      std::vector<witnesses> fine(page_bytes >> shift);
      for (std::size_t i = 0; i < fine.size(); ++i) fine[i] = (*pieces)[i >> (coarse.shift - shift)];
      *pieces = std::move(fine);
    }
    coarse.shift = shift;
  }

  std::unordered_map<std::uintptr_t, page> pages_;
  std::array<page*, 1021> recent_{};
};

}  // namespace lockstep::check
