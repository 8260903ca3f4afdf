#include "host_constants.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/views.hpp>

#include "waiting.hpp"

#include <algorithm>
#include <cstring>
#include <list>

namespace lockstep::python {
namespace {

constexpr std::size_t most_constants = 32, most_bytes_each = 2048;

struct constant {
  std::vector<std::byte> elements;
  dtype type;
  shape extents;
  device on;
  std::optional<array> kept{};
};

/// The latest comes first. The GIL covers it. It is never destroyed, since the library may end first.
std::list<constant>& constants() {
  static auto* const known = new std::list<constant>;
  return *known;
}

/// Makes it the latest. Returns whether it was there before.
bool bring_to_front(std::span<const std::byte> elements, dtype type, const shape& extents, device on) {
  std::list<constant>& all = constants();
  const auto found = std::ranges::find_if(all, [&](const constant& each) {
    return each.type == type && each.on == on && each.extents == extents &&
           std::memcmp(each.elements.data(), elements.data(), elements.size()) == 0;
  });
  if (found != all.end()) {
    all.splice(all.begin(), all, found);
    return true;
  }
  std::list<constant> oldest;  // dropping an array may let other threads run, so it comes last
  if (all.size() == most_constants) oldest.splice(oldest.end(), all, std::prev(all.end()));
  all.push_front({{elements.begin(), elements.end()}, type, extents, on});
  return false;
}

}  // namespace

array upload_constant(std::span<const std::byte> elements, dtype type, const shape& extents, device on) {
  const auto upload = [&] {
    const without_gil copying;
    return detail::upload(elements.data(), elements.size() / itemsize(type), type, extents, on);
  };
  if (elements.empty() || elements.size() > most_bytes_each || !bring_to_front(elements, type, extents, on))
    return upload();
  if (const std::optional<array>& kept = constants().front().kept) return *kept;

  // The entry leaves the list for the upload, during which other threads may change both the list and `elements`.
  std::list<constant> own;
  own.splice(own.end(), constants(), constants().begin());
  elements = own.front().elements;
  array made = broadcast_to(upload(), extents);
  own.front().kept = made;
  if (constants().size() < most_constants) constants().splice(constants().begin(), own);
  return made;
}

void forget_constants() { const std::list<constant> dropped = std::exchange(constants(), {}); }

}  // namespace lockstep::python
