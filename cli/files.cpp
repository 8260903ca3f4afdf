#include "files.hpp"

#include <lockstep/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "os/descriptor.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& file, int cause) {
  throw error{fmt::format("cannot write {}: {}", file.string(), os::system_message(cause))};
}

bool create(const fs::path& file, std::string_view bytes, mode_t mode) {
  const os::descriptor opened{open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode)};
  return opened && opened.write_all(bytes);
}

}  // namespace

void write_file(const fs::path& file, std::string_view bytes) {
  if (!create(file, bytes, 0666)) cannot_write(file, errno);
}

void publish(const fs::path& file, std::string_view bytes, bool executable) {
  if (file == "-") {
    if (!os::descriptor{dup(STDOUT_FILENO)}.write_all(bytes)) cannot_write("standard output", errno);
    return;
  }
  std::error_code ignored;
  if (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored)) return write_file(file, bytes);  // /dev/null

  const fs::path destination = fs::exists(file, ignored) ? fs::canonical(file) : file;
  const fs::path partial = destination.parent_path() / fmt::format(".lockstep-{}", getpid());
  if (!create(partial, bytes, executable ? 0777 : 0666) || rename(partial.c_str(), destination.c_str()) != 0) {
    const int cause = errno;
    fs::remove(partial, ignored);
    cannot_write(file, cause);
  }
}

}  // namespace lockstep::cli
