#include "io/file.hpp"

#include <lockstep/io/replace.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>

namespace lockstep::io {
namespace {

namespace fs = std::filesystem;

void require_name(const subject& about) {
  if (about.file.empty() || about.file.find('\0') != std::string::npos)
    throw value_error(fmt::format("ls::{}: the file's name is empty, or holds a null character", about.call));
}

/// 1 for /dev/stdout, 5 for /dev/fd/5, and -1 for the name of a file.
int descriptor_named(std::string_view name) {
  if (name == "/dev/stdout") return STDOUT_FILENO;
  if (name == "/dev/stderr") return STDERR_FILENO;
  int number = -1;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"})
    if (name.starts_with(folder) && std::from_chars(name.begin() + folder.size(), name.end(), number).ptr == name.end())
      return number;
  return -1;
}

}  // namespace

std::string subject::message(std::string_view problem) const {
  return fmt::format("ls::{}: {}{}{}: {}", call, file, part.empty() ? "" : ", ", part, problem);
}

void subject::cannot_read(int code) const {
  throw file_error(message("cannot be read: " + os::system_message(code)), code);
}

void subject::cannot_write(int code) const {
  const char* const advice = code == ENOENT ? "; make its folder first" : "";
  throw file_error(message("cannot be written: " + os::system_message(code) + advice), code);
}

void subject::refuse_foreign(std::string_view start, std::string_view expected) const {
  if (start.empty()) refuse("is empty");
  if (const std::string_view kind = kind_of(start); !kind.empty()) refuse("is {}, not {}", kind, expected);
  refuse("is not {}", expected);
}

std::string_view kind_of(std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> kinds[] = {
      {"\x93NUMPY", "an .npy file"},
      {"PK\3\4", "a zip archive (such as .npz or .xlsx)"},
      {"\x89PNG", "a PNG picture"},
      {"\xff\xd8\xff", "a JPEG picture"},
      {"\x89HDF", "an HDF5 file"},
      {"\x1f\x8b", "compressed with gzip"},
      {"\x80\4", "a Python pickle"},
      {"\x80\5", "a Python pickle"},
      {"version https://git-lfs", "a Git LFS pointer"},
  };
  for (const auto& [magic, kind] : kinds)
    if (start.starts_with(magic)) return kind;
  return {};
}

input_file::input_file(subject about) : about_(std::move(about)) {
  require_name(about_);
  stream_.reset(std::fopen(about_.file.c_str(), "rbe"));
  if (!stream_) about_.cannot_read(errno);
}

std::uint64_t input_file::size() const {
  struct stat status{};
  if (fstat(fileno(get()), &status) != 0) about_.cannot_read(errno);
  if (!S_ISREG(status.st_mode)) about_.cannot_read(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
  return static_cast<std::uint64_t>(status.st_size);
}

std::string input_file::start() const {
  std::string bytes(32, '\0');
  const ssize_t got = pread(fileno(get()), bytes.data(), bytes.size(), 0);
  if (got < 0) about_.cannot_read(errno);
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

std::size_t input_file::read(void* to, std::size_t bytes) const {
  const std::size_t got = std::fread(to, 1, bytes, get());
  if (std::ferror(get()) != 0) about_.cannot_read(errno);
  return got;
}

output_file::output_file(subject about) : about_(std::move(about)) {
  require_name(about_);
  const char* const name = about_.file.c_str();
  struct stat old{};
  const bool exists = stat(name, &old) == 0;
  if (const int held = descriptor_named(name); held >= 0 || (exists && !S_ISREG(old.st_mode))) {
    // A descriptor may lead to a plain file, such as a log, in which the program has a position.
    if (held == STDOUT_FILENO) std::fflush(stdout);
    if (held >= 0 && !exists) about_.cannot_write(EBADF);
    stream_.reset(held >= 0 ? fdopen(dup(held), "wb") : std::fopen(name, "wbe"));
    if (!stream_) about_.cannot_write(errno);
    return;
  }
  if (exists ? faccessat(AT_FDCWD, name, W_OK, AT_EACCESS) != 0 : errno != ENOENT) about_.cannot_write(errno);
  try {
    stream_.reset(fdopen(fcntl(draft_.emplace(name).file().number(), F_DUPFD_CLOEXEC, 0), "wb"));
  } catch (const std::system_error& problem) {
    about_.cannot_write(problem.code().value());
  }
  if (!stream_) about_.cannot_write(errno);
  buffer_.resize(1 << 18);  // libzip and libpng write 8 KiB at a time
  std::setvbuf(get(), buffer_.data(), _IOFBF, buffer_.size());
  if (exists) fchmod(fileno(get()), old.st_mode & 0777);
}

void output_file::write(std::string_view bytes) const {
  if (std::fwrite(bytes.data(), 1, bytes.size(), get()) != bytes.size()) about_.cannot_write(errno);
}

void output_file::commit() {
  // A network file system may report a full disk only when a descriptor is closed.
  if (std::fflush(get()) != 0 || close(dup(fileno(get()))) != 0) about_.cannot_write(errno);
  try {
    if (draft_) draft_->commit();
  } catch (const std::system_error& problem) {
    about_.cannot_write(problem.code().value());
  }
  stream_.reset();
  draft_.reset();
}

void output_file::commit_durably(const std::string& previous) {
  if (!draft_) return commit();
  const std::string target = draft_->target();
  if (std::fflush(get()) != 0 || fsync(fileno(get())) != 0) about_.cannot_write(errno);
  // A second link, not a move, so that at no moment is either file missing. Some file systems have no links.
  if (std::error_code failure; fs::exists(target, failure)) {
    const std::string draft = os::draft_file::path_for(previous);
    unlink(draft.c_str());
    if (link(target.c_str(), draft.c_str()) != 0) fs::copy_file(target, draft, failure);
    if (!failure) fs::rename(draft, previous, failure);
    unlink(draft.c_str());  // `rename` leaves it if both are one file already
    if (failure) subject{about_.call, previous}.cannot_write(failure.value());
  }
  commit();
  const fs::path folder = fs::path{target}.replace_filename(".");
  if (const os::descriptor opened{open(folder.c_str(), O_RDONLY | O_CLOEXEC)}) fsync(opened.number());
}

}  // namespace lockstep::io

void lockstep::replace_file(const std::string& file, const std::function<void(const std::string&)>& write) {
  io::output_file out{{"replace_file", file}};
  write(out.path());
  out.commit();
}
