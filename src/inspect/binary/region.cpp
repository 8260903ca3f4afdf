#include "inspect/binary/region.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

#include "os/pages.hpp"

namespace lockstep::inspect::binary {

region region::part(std::uint64_t start, std::uint64_t count, std::string_view what) const {
  if (start > size()) {
    fail(size(), fmt::format("the data ends {} bytes before {}", start - size(), what));
  }
  if (!holds(start, count)) fail(start, fmt::format("{} needs {} bytes, but {} are left", what, count, size() - start));
  region inner = *this;
  inner.bytes_ = bytes_.substr(start, count);
  inner.offset_ += start;
  return inner;
}

void region::drop_pages() const {
  if (mapping_.size() > window_bytes) os::drop_pages(mapping_);
}

void region::fail(std::size_t at, std::string_view problem) const {
  throw value_error{fmt::format("{}: offset {}: {}; the file is truncated or damaged, so copy or build it again",
                                file_name_, offset_ + at, problem)};
}

}  // namespace lockstep::inspect::binary
