#include "os/files.hpp"

#include <lockstep/error.hpp>

#include "os/descriptor.hpp"
#include "os/resources.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>

namespace lockstep::os {

namespace fs = std::filesystem;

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

std::optional<std::string> read_file(const fs::path& file) {
  const descriptor opened{open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  return opened ? opened.read_all() : std::nullopt;
}

}  // namespace lockstep::os
