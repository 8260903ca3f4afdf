#include "runtime/jit/disk_cache.hpp"

#include <lockstep/settings.hpp>

#include "os/descriptor.hpp"
#include "runtime/diagnostics.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <random>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lockstep::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t hash_digits = 32;
constexpr std::string_view entry_suffix = ".entry";
constexpr std::string_view draft_suffix = ".draft";

std::string entry_name(std::string_view key) { return fmt::format("{}{}", key, entry_suffix); }

void warn_unusable(const fs::path& folder, std::string_view why) {
  warn_once(fmt::format("compiled kernels are not kept in {}: {}; set LOCKSTEP_CACHE_DIR to a private folder",
                        folder.string(), why));
}

/// Whether only this user can have written it. A group of the user's number is the user's alone, as umask 002 assumes.
bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & S_IWOTH) == 0 &&
         ((status.st_mode & S_IWGRP) == 0 || status.st_gid == geteuid());
}

/// Entries are reached through the descriptor, so the folder that was checked is the folder that is used.
os::descriptor open_folder(const fs::path& folder) {
  os::descriptor opened{open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  struct stat status{};
  if (!opened || (fstat(opened.number(), &status) == 0 && is_private(status))) return opened;
  warn_unusable(folder, status.st_uid == geteuid() ? "other users can write to it" : "it belongs to another user");
  errno = 0;
  return os::descriptor{};
}

std::optional<std::string> load_from(const fs::path& folder, std::string_view key) {
  if (get_cache_limit() == 0) return {};
  const os::descriptor parent = open_folder(folder);
  if (!parent) return {};
  const os::descriptor file{
      openat(parent.number(), entry_name(key).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status) ||
      static_cast<std::size_t>(status.st_size) > get_cache_limit()) {
    return {};
  }
  std::optional<std::string> bytes = file.read_all();
  if (!bytes || bytes->size() < hash_digits) return {};
  const std::size_t size = bytes->size() - hash_digits;
  if (!bytes->ends_with(hash_of({key, std::string_view{*bytes}.substr(0, size)}))) return {};
  bytes->resize(size);
  futimens(file.number(), nullptr);
  return bytes;
}

/// Removes our files, those used longest ago first, until they fit. Returns the bytes that remain.
std::uint64_t shrink(const fs::path& folder, std::uint64_t room) {
  struct stored {
    fs::file_time_type used;
    std::uint64_t bytes;
    fs::path path;
  };
  std::vector<stored> files;
  std::uint64_t total = 0;
  std::error_code problem;
  for (fs::directory_iterator at{folder, problem}; !problem && at != fs::directory_iterator{}; at.increment(problem)) {
    const std::string name = at->path().filename();
    if (name.size() != hash_digits + entry_suffix.size()) continue;
    if (!name.ends_with(entry_suffix) && !name.ends_with(draft_suffix)) continue;
    std::error_code gone;
    const std::uint64_t bytes = at->file_size(gone);
    if (gone) continue;
    files.push_back({at->last_write_time(gone), bytes, at->path()});
    total += bytes;
  }
  std::ranges::sort(files, {}, &stored::used);
  for (const stored& file : files) {
    if (total <= room) break;
    fs::remove(file.path, problem);
    total -= file.bytes;
  }
  return total;
}

/// A running total in the folder saves listing all entries at each store. It can only be too high.
void update_usage(const fs::path& folder, const os::descriptor& parent, std::uint64_t added, std::uint64_t limit) {
  const os::descriptor usage{
      openat(parent.number(), "lockstep-usage", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)};
  flock(usage.number(), LOCK_EX);
  std::uint64_t total = 0;
  if (pread(usage.number(), &total, sizeof total, 0) != sizeof total) {
    total = shrink(folder, limit);
  } else if (total > limit - added) {
    total = shrink(folder, std::max(added, limit - limit / 4));
  } else {
    total += added;
  }
  if (pwrite(usage.number(), &total, sizeof total, 0) != sizeof total) unlinkat(parent.number(), "lockstep-usage", 0);
  flock(usage.number(), LOCK_UN);  // closing would not, if a fork has copied the descriptor
}

/// Returns 0, or why it failed.
int write_entry(const os::descriptor& parent, std::string_view key, std::string_view bytes) {
  std::random_device random;
  const std::string draft = hash_of({key, fmt::format("{} {} {}", getpid(), random(), random())}).append(draft_suffix);
  const auto write_draft = [&] {
    const os::descriptor file{openat(parent.number(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700)};
    return file && file.write_all(bytes) && file.write_all(hash_of({key, bytes}));
  };
  if (write_draft() && renameat(parent.number(), draft.c_str(), parent.number(), entry_name(key).c_str()) == 0)
    return 0;
  const int problem = errno;
  unlinkat(parent.number(), draft.c_str(), 0);
  return problem;
}

}  // namespace

std::string hash_of(std::initializer_list<std::string_view> parts) {
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  for (const std::string_view part : parts) {
    const std::uint64_t size = part.size();
    XXH3_128bits_update(&state, &size, sizeof size);
    if (size != 0) XXH3_128bits_update(&state, part.data(), part.size());
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<std::string> cache_load(std::string_view key) { return load_from(get_cache_dir(), key); }

bool cache_store(std::string_view key, std::string_view bytes) {
  const std::size_t limit = get_cache_limit();
  if (bytes.size() + hash_digits > limit) return false;

  fs::path folder = get_cache_dir();
  if (!folder.has_filename()) folder = folder.parent_path();
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    warn_unusable(folder, os::system_message(errno));
    return false;
  }
  const os::descriptor parent = open_folder(folder);
  const int problem = parent ? write_entry(parent, key, bytes) : errno;
  // A folder that has just been deleted is made again by the next store.
  if (problem != 0 && problem != ENOENT) warn_unusable(folder, os::system_message(problem));
  if (!parent || problem != 0) return false;
  update_usage(folder, parent, bytes.size() + hash_digits, limit);
  return true;
}

std::optional<fs::path> cache_file(std::string_view key) {
  const fs::path folder = get_cache_dir();
  if (!load_from(folder, key)) return {};
  return fs::absolute(folder / entry_name(key));
}

}  // namespace lockstep::runtime
