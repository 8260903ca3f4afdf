#include "runtime/profile/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lockstep::runtime {
namespace {

using bytes = std::span<const std::byte>;
using detail::value_class;

template <class T>
T read(bytes from) {
  T value{};
  std::memcpy(&value, from.data(), std::min(sizeof value, from.size()));
  return value;
}

double float_in(bytes number) { return number.size() == 4 ? read<float>(number) : read<double>(number); }

/// The members of a struct are not known, so any aligned word that is a NaN on both sides is taken for one.
bool structs_agree(bytes a, bytes b) {
  const auto both_nan = [&](std::size_t at, std::size_t width) {
    return a.size() % width == 0 && std::isnan(float_in(a.subspan(at / width * width, width))) &&
           std::isnan(float_in(b.subspan(at / width * width, width)));
  };
  for (std::size_t at = 0; at < a.size(); ++at) {
    if (a[at] != b[at] && !both_nan(at, 4) && !both_nan(at, 8)) return false;
  }
  return true;
}

/// For elements whose bits differ.
bool agree(bytes a, bytes b, value_class kind, double tolerance) {
  if (kind != value_class::real) return kind == value_class::other && structs_agree(a, b);
  const double x = float_in(a), y = float_in(b);
  if (tolerance == 0) return std::isnan(x) && std::isnan(y);
  // The order of a sum decides whether it overflows to an infinity or to NaN.
  return std::abs(x - y) <= tolerance || (!std::isfinite(x) && !std::isfinite(y));
}

std::string text_of(bytes value, value_class kind) {
  constexpr std::size_t most_shown = 64;
  const auto bits = read<std::uint64_t>(value);
  if (kind == value_class::other || value.size() > sizeof bits) {
    const auto* first = reinterpret_cast<const unsigned char*>(value.data());
    return fmt::format("the bytes {:02x}", fmt::join(first, first + std::min(value.size(), most_shown), " "));
  }
  if (kind == value_class::unsigned_integer) return std::to_string(bits);
  const std::size_t unused = 64 - 8 * value.size();
  if (kind == value_class::signed_integer) return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
  return value.size() == 4 ? fmt::format("{} ({:#010x})", read<float>(value), bits)
                           : fmt::format("{} ({:#018x})", read<double>(value), bits);
}

}  // namespace

std::vector<std::byte> fetch(stream& from, const std::byte* data, std::size_t count) {
  std::vector<std::byte> copy(count);
  from.download(copy.data(), data, count);
  return copy;
}

std::optional<difference> compare(bytes first, bytes second, detail::value_form element, double tolerance) {
  if (first.empty() || std::memcmp(first.data(), second.data(), first.size()) == 0) return {};
  std::optional<difference> found;
  for (std::size_t at = 0; at + element.bytes <= first.size(); at += element.bytes) {
    const bytes a = first.subspan(at, element.bytes), b = second.subspan(at, element.bytes);
    if (std::ranges::equal(a, b) || agree(a, b, element.kind, tolerance)) continue;
    if (!found) found = {at / element.bytes, 0, text_of(a, element.kind), text_of(b, element.kind)};
    ++found->count;
  }
  return found;
}

double largest_in(bytes numbers, std::size_t bytes_each) {
  double largest = 0;
  for (std::size_t at = 0; at < numbers.size(); at += bytes_each) {
    const double size = std::abs(float_in(numbers.subspan(at, bytes_each)));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  return largest;
}

std::string describe(const difference& found, std::size_t total, const device& first, const device& second) {
  return fmt::format("{} gives {} and {} gives {}; {} of {} differ", first.id(), found.first, second.id(), found.second,
                     found.count, total);
}

}  // namespace lockstep::runtime
