// Remembers layouts that follow from others, since a time loop derives the same few again and again.
#pragma once

#include "ir/layout.hpp"

namespace lockstep::arrays {

/// Each key has one slot, which a later key may take. The layouts in a slot are pinned, so that none is dropped and
/// its address used again. The recorder's lock covers it.
template <std::size_t Keys, std::size_t Values>
class layout_cache {
public:
  /// Any of these may be null, but not all.
  using key = std::array<const ir::layout*, Keys>;
  using value = std::array<const ir::layout*, Values>;

  /// `derive()` gives the value, which must follow from `from` and `variant` alone.
  [[nodiscard]] value find(const key& from, int variant, const auto& derive) {
    auto hash = static_cast<std::uint64_t>(variant);
    for (const ir::layout* const each : from) hash = (hash + reinterpret_cast<std::uintptr_t>(each)) * golden_ratio;
    slot& found = slots_[hash >> (64 - slot_bits)];
    bool is_known = found.variant == variant;
    for (std::size_t k = 0; k < Keys; ++k) is_known = is_known && found.from[k] == from[k];
    if (!is_known) [[unlikely]] {
      fill(found, from, variant, derive);
    }
    return found.derived;
  }

private:
  static constexpr int slot_bits = 8;
  static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

  struct slot {
    key from{};
    int variant = 0;
    value derived{};

    void add_pins(int count) const {
      for (const ir::layout* const each : from)
        if (each != nullptr) each->pins += count;
      for (const ir::layout* const each : derived)
        if (each != nullptr) each->pins += count;
    }
  };

  [[gnu::noinline]] static void fill(slot& old, const key& from, int variant, const auto& derive) {
    const slot next{from, variant, derive()};
    next.add_pins(1);
    old.add_pins(-1);
    old = next;
  }

  std::array<slot, 1 << slot_bits> slots_{};
};

}  // namespace lockstep::arrays
