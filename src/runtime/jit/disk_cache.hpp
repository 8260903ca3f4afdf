// The cache folder: checksummed entries, written by atomic rename, in a private folder of bounded size.
//
// A cache is never the reason that a program fails. A damaged entry is a miss; a folder that cannot be written, or
// that another user could write, gives one warning and is left alone.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace lockstep::runtime {

/// 32 hexadecimal digits that depend on every part, and on where one ends and the next begins.
[[nodiscard]] std::string hash_of(std::initializer_list<std::string_view> parts);

/// The bytes stored under `key`, a result of `hash_of`. Marks them as recently used.
[[nodiscard]] std::optional<std::string> cache_load(std::string_view key);

/// Stores the bytes, and removes the entries used longest ago if the folder passes its limit. False if they were
/// not stored.
bool cache_store(std::string_view key, std::string_view bytes);

/// The file of an entry, checked like `cache_load`. The checksum follows the bytes and the owner may execute the
/// file, so a stored program runs from there.
[[nodiscard]] std::optional<std::filesystem::path> cache_file(std::string_view key);

}  // namespace lockstep::runtime
