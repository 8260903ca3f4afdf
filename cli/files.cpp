#include "files.hpp"

#include <lockstep/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "os/files.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& file, int cause) {
  throw error{fmt::format("cannot write {}: {}", file.string(), os::system_message(cause))};
}

}  // namespace

void write_file(const fs::path& file, std::string_view bytes) {
  const os::descriptor opened{open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!opened || !opened.write_all(bytes)) cannot_write(file, errno);
}

void publish(const fs::path& file, std::string_view bytes, bool executable) {
  if (file == "-") {
    if (!os::descriptor{dup(STDOUT_FILENO)}.write_all(bytes)) cannot_write("standard output", errno);
    return;
  }
  std::error_code ignored;
  if (fs::exists(file, ignored) && !fs::is_regular_file(file, ignored)) return write_file(file, bytes);  // /dev/null

  try {
    os::draft_file draft{file, executable ? 0777U : 0666U};
    if (!draft.file().write_all(bytes)) cannot_write(file, errno);
    draft.commit();
  } catch (const std::system_error& problem) {
    cannot_write(file, problem.code().value());
  }
}

}  // namespace lockstep::cli
