// Small numbers that stand for call stacks, so that every access can remember where it came from.
#pragma once

#include <cstdint>
#include <vector>

namespace lockstep::check {

/// A return address, with those of the calls that led to it.
using site = std::uint32_t;

class call_tree {
public:
  static constexpr site root = 0;
  static constexpr int site_bits = 20;

  /// The site of `address` within the call at `caller`. Once the tree is full, a new site is its caller.
  [[nodiscard]] site within(site caller, const void* address) {
    for (std::size_t slot = hash(caller, address);; slot = (slot + 1) % slots) {
      const site found = table_[slot];
      if (found == root) return add(slot, caller, address);
      if (nodes_[found].address == address && nodes_[found].caller == caller) return found;
    }
  }

  [[nodiscard]] site caller_of(site callee) const { return nodes_[callee].caller; }

  /// Innermost first.
  [[nodiscard]] std::vector<const void*> addresses_of(site innermost) const {
    std::vector<const void*> addresses;
    for (site at = innermost; at != root; at = caller_of(at)) addresses.push_back(nodes_[at].address);
    return addresses;
  }

private:
  static constexpr std::size_t slots = std::size_t{2} << site_bits;

  struct node {
    const void* address = nullptr;
    site caller = root;
  };

  [[nodiscard]] static std::size_t hash(site caller, const void* address) {
    return (reinterpret_cast<std::uintptr_t>(address) + std::size_t{caller} * 40'503) % slots;
  }

  site add(std::size_t slot, site caller, const void* address) {
    if (nodes_.size() == slots / 2) return caller;
    nodes_.push_back({address, caller});
    table_[slot] = static_cast<site>(nodes_.size() - 1);
    return table_[slot];
  }

  std::vector<node> nodes_{1};
  std::vector<site> table_ = std::vector<site>(slots, root);
};

}  // namespace lockstep::check
