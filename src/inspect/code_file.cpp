#include <lockstep/error.hpp>
#include <lockstep/inspect/code_file.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "inspect/binary/fatbin.hpp"
#include "inspect/binary/ptx_header.hpp"
#include "os/files.hpp"

namespace lockstep::inspect {
namespace {

/// Of PTX, and of whatever comes through a pipe and so cannot be mapped.
constexpr std::size_t largest_text = std::size_t{1} << 30;

[[noreturn]] void cannot_read(std::string_view name, std::string_view cause) {
  throw value_error{fmt::format("cannot read {}: {}", name, cause)};
}

std::string drain(int pipe, std::string_view name) {
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const ssize_t count = ::read(pipe, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) cannot_read(name, os::system_message(errno));
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    if (bytes.size() >= largest_text) cannot_read(name, "a pipe may bring 1 GiB at most; save it to a file");
  }
  return bytes;
}

/// PowerShell writes UTF-16 when a program's output is redirected.
std::string from_utf16(const binary::region& file) {
  std::string_view rest = file.bytes();
  std::string text = os::decode_utf16(rest);
  if (!rest.empty()) file.fail(file.size() - rest.size(), "this begins as UTF-16, but is not");
  return text;
}

void check_is_text(std::string_view bytes, std::string_view name) {
  const std::string_view start = bytes.substr(0, 4096);
  const auto odd = std::ranges::find_if(start, [](unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1A); });
  if (odd == start.end() && !bytes.starts_with("!<thin>\n")) return;

  constexpr std::pair<std::string_view, std::string_view> others[] = {
      {"PK\3\4", "a zip file or a wheel; unpack it"},
      {"\x1F\x8B", "compressed by gzip; unpack it"},
      {"\x28\xB5\x2F\xFD", "compressed by zstd; unpack it"},
      {"\xFD\x37zXZ", "compressed by xz; unpack it"},
      {"!<thin>\n", "a thin archive, which only names its objects; give one of those"},
      {"MZ", "a Windows program; give the fatbin or the PTX that `nvcc --keep` leaves"},
  };
  for (const auto& [signature, meaning] : others) {
    if (bytes.starts_with(signature)) throw value_error{fmt::format("{}: offset 0: this is {}", name, meaning)};
  }
  throw value_error{fmt::format(
      "{}: offset {}: byte {:#04x} is no text, and the file begins like no binary that holds CUDA code; give PTX, a "
      "cubin, a fatbin, an object, an archive, an executable or a shared library",
      name, odd - start.begin(), static_cast<unsigned char>(*odd))};
}

file_format format_of(const binary::elf_file& elf) {
  if (elf.is_cubin()) return file_format::cubin;
  if (elf.header().e_type == ET_REL) return file_format::object;
  return elf.is_program() ? file_format::executable : file_format::shared_library;
}

}  // namespace

std::string_view to_string(file_format format) {
  switch (format) {
    case file_format::ptx: return "PTX";
    case file_format::cubin: return "cubin";
    case file_format::fatbin: return "fatbin";
    case file_format::object: return "object";
    case file_format::archive: return "archive";
    case file_format::executable: return "executable";
    case file_format::shared_library: return "shared library";
  }
  return {};
}

std::string_view to_string(code_kind kind) {
  switch (kind) {
    case code_kind::machine_code: return "machine code";
    case code_kind::ptx: return "PTX";
    case code_kind::lto_ir: return "LTO IR";
    case code_kind::unknown: return "unknown";
  }
  return {};
}

std::string_view to_string(compression codec) {
  switch (codec) {
    case compression::none: return "none";
    case compression::lz4: return "LZ4";
    case compression::zstd: return "zstd";
    case compression::unknown: return "unknown";
  }
  return {};
}

std::string_view to_string(fatbin_role role) {
  switch (role) {
    case fatbin_role::registered: return "registered";
    case fatbin_role::prelinked: return "prelinked";
    case fatbin_role::relocatable: return "relocatable";
    case fatbin_role::embedded: return "embedded";
  }
  return {};
}

code_file::code_file(const std::filesystem::path& path) : name_(path.string()) {
  const os::descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) cannot_read(name_, os::system_message(errno));
  if (S_ISDIR(status.st_mode)) cannot_read(name_, "it is a folder; name a file in it");
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode) && isatty(file.number()) == 0) {
    cannot_read(name_, "it is a device, not a file");
  }

  const auto size = static_cast<std::size_t>(status.st_size);
  if (S_ISREG(status.st_mode) && size > 0) {
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (start == MAP_FAILED) cannot_read(name_, os::system_message(errno));
    owner_ = std::shared_ptr<void>{start, [size](void* mapped) { munmap(mapped, size); }};
    bytes_ = {static_cast<const char*>(start), size};
    is_mapped_ = true;
  } else {
    own(drain(file.number(), name_));
  }
  read();
}

code_file::code_file(std::string bytes, std::string name) : name_(std::move(name)) {
  own(std::move(bytes));
  read();
}

void code_file::own(std::string bytes) {
  const auto kept = std::make_shared<const std::string>(std::move(bytes));
  owner_ = kept;
  bytes_ = *kept;
}

void code_file::read() {
  const binary::region file{bytes_, name_, is_mapped_};
  if (bytes_.empty()) throw value_error{fmt::format("{}: the file is empty; copy or build it again", name_)};
  if (binary::is_elf(bytes_)) {
    const binary::elf_file elf{file};
    format_ = format_of(elf);
    fatbins_ = binary::fatbins_of_elf(file, elf);
  } else if (binary::is_archive(bytes_)) {
    format_ = file_format::archive;
    fatbins_ = binary::fatbins_of_archive(file);
  } else if (binary::is_fatbin(bytes_)) {
    format_ = file_format::fatbin;
    fatbins_ = binary::read_fatbins(file);
  } else {
    read_text();
  }
}

void code_file::read_text() {
  is_mapped_ = false;  // not from the start of a page, at least
  if (bytes_.size() > largest_text) {
    throw value_error{
        fmt::format("{}: offset 0: the file begins like no binary that holds CUDA code, and its {} bytes "
                    "are too many for PTX; give a file of one module",
                    name_, bytes_.size())};
  }
  if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF")) own(from_utf16({bytes_, name_}));
  if (bytes_.starts_with("\xEF\xBB\xBF")) bytes_.remove_prefix(3);
  if (bytes_.size() > 1 && bytes_.ends_with('\0')) bytes_.remove_suffix(1);  // as NVRTC returns it
  check_is_text(bytes_, name_);
  fatbins_.emplace_back().modules.push_back(binary::describe_ptx(bytes_));
}

std::string code_file::contents(const code_module& code) const {
  const binary::region file{bytes_, name_, is_mapped_};
  std::string bytes = binary::decompress(file, code);
  file.drop_pages();
  if (code.kind == code_kind::ptx) bytes.resize(bytes.find_last_not_of('\0') + 1);
  return bytes;
}

}  // namespace lockstep::inspect
