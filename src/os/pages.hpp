// Memory straight from the operating system.
#pragma once

#include <cstddef>
#include <string_view>

namespace lockstep::os {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// Begins on a huge page, and asks for huge pages. Null if there is no room.
[[nodiscard]] std::byte* map_huge_pages(std::size_t bytes);
/// In small pages, which cost nothing until they are touched. Null if there is no room.
[[nodiscard]] std::byte* map_stack(std::size_t bytes);
void unmap(std::byte* start, std::size_t bytes);

/// Makes any access to these pages a fault. False if that failed.
[[nodiscard]] bool make_guard(std::byte* start, std::size_t bytes);
/// Frees the pages of a mapped file that have been read. They are read again if they are touched.
void drop_pages(std::string_view mapping);
[[nodiscard]] bool is_mapped(std::byte* address);

}  // namespace lockstep::os
