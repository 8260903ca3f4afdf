#include "os/files.hpp"

#include <lockstep/error.hpp>

#include "os/resources.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

namespace lockstep::os {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void throw_errno() { throw std::system_error{errno, std::generic_category()}; }

/// Unlike `fs::canonical`, it works if the last link leads to nothing yet.
fs::path without_links(fs::path file) {
  std::error_code not_a_link;
  constexpr int most_links = 40;  // as in Linux
  for (int hops = 0; hops < most_links; ++hops) {
    const fs::path next = fs::read_symlink(file, not_a_link);
    if (not_a_link) break;
    file = file.parent_path() / next;
  }
  return file;
}

descriptor open_locked(const std::string& path, unsigned permissions) {
  for (;;) {
    descriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, permissions)};
    if (!file) throw_errno();
    while (flock(file.number(), LOCK_EX) != 0 && errno == EINTR) {
    }
    struct stat opened{}, named{};
    if (fstat(file.number(), &opened) != 0) throw_errno();
    if (stat(path.c_str(), &named) != 0 || named.st_ino != opened.st_ino) continue;  // another writer has committed it
    if (opened.st_size != 0 && ftruncate(file.number(), 0) != 0) throw_errno();
    return file;
  }
}

}  // namespace

std::string file_identity(const fs::path& file) {
  std::error_code ignored;
  return fmt::format("{} {} {}", fs::canonical(file, ignored).string(), fs::file_size(file, ignored),
                     fs::last_write_time(file, ignored).time_since_epoch().count());
}

scratch_folder::scratch_folder() : scratch_folder(environment("TMPDIR")) {}

scratch_folder::scratch_folder(const std::string& preferred) {
  for (const std::string& base : {preferred, std::string{"/tmp"}}) {
    std::string name = base + "/lockstep-XXXXXX";
    if (base.empty() || mkdtemp(name.data()) == nullptr) continue;
    path_ = fs::absolute(name);
    return;
  }
  throw error(fmt::format("cannot make a temporary folder: {}; set TMPDIR to a folder that can be written",
                          system_message(errno)));
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

draft_file::draft_file(const fs::path& target, unsigned permissions)
    : target_(without_links(target)), path_(path_for(target_)), file_(open_locked(path_, permissions)) {}

draft_file::~draft_file() {
  if (!is_committed_) unlink(path_.c_str());
}

std::string draft_file::path_for(fs::path target) {
  constexpr std::size_t longest = 240;  // a name may have 255 bytes
  const std::string name = target.filename();
  return target.replace_filename(".partial." + name.substr(name.size() - std::min(name.size(), longest)));
}

void draft_file::commit() {
  if (rename(path_.c_str(), target_.c_str()) != 0) throw_errno();
  is_committed_ = true;
}

std::optional<std::string> read_file(const fs::path& file) {
  const descriptor opened{open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  return opened ? opened.read_all() : std::nullopt;
}

std::string decode_utf16(std::string_view& text) {
  const iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return {};
  std::string decoded(text.size() / 2 * 3, '\0');
  char *from = const_cast<char*>(text.data()), *to = decoded.data();
  std::size_t unread = text.size(), room = decoded.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text = {from, unread};
  decoded.resize(decoded.size() - room);
  return decoded;
}

}  // namespace lockstep::os
