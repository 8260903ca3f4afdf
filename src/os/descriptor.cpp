#include "os/descriptor.hpp"

#include <lockstep/error.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace lockstep::os {

descriptor::~descriptor() {
  if (number_ >= 0) close(number_);
}

descriptor descriptor::in_memory(const char* name, std::string_view contents) {
  descriptor file{memfd_create(name, MFD_CLOEXEC)};
  if (!file || !file.write_all(contents)) throw error("cannot make a file in memory: " + system_message(errno));
  lseek(file.number_, 0, SEEK_SET);
  return file;
}

std::optional<std::string> descriptor::read_all() const {
  lseek(number_, 0, SEEK_SET);
  std::string bytes;
  std::array<char, 1 << 14> chunk{};
  for (;;) {
    const ssize_t got = read(number_, chunk.data(), chunk.size());
    if (got == 0) return bytes;
    if (got > 0) bytes.append(chunk.data(), static_cast<std::size_t>(got));
    if (got < 0 && errno != EINTR) return {};
  }
}

bool descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = write(number_, bytes.data(), bytes.size());
    if (put < 0 && errno != EINTR) return false;
    if (put > 0) bytes.remove_prefix(static_cast<std::size_t>(put));
  }
  return true;
}

std::string system_message(int code) { return std::generic_category().message(code); }

}  // namespace lockstep::os
