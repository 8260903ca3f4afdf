#include "inspect/binary/fatbin.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>

namespace lockstep::inspect::binary {
namespace {

constexpr std::string_view signature{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};  // magic, version 1, 16 bytes of header
constexpr std::size_t header_bytes = 16;
constexpr std::size_t largest_module = std::size_t{1} << 30;
constexpr std::size_t longest_name = 4096;

struct entry_header {
  std::uint16_t kind, revision;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes, options_offset;
  std::uint16_t minor, major;
  std::uint32_t capability, name_offset, name_bytes;
  std::uint64_t flags, key, plain_bytes;
};
static_assert(sizeof(entry_header) == 64);

namespace flag {
constexpr std::uint64_t debug = 0x2, old_codec = 0x1000, lz4 = 0x2000, zstd = 0x8000, scrambled = 0x10000,
                        specific = 0x100000, family = 0x200000;
}

code_kind kind_of(const entry_header& entry) {
  switch (entry.kind) {
    case 1: return code_kind::ptx;
    case 2: return code_kind::machine_code;
    case 8: return code_kind::lto_ir;
    default: return code_kind::unknown;
  }
}

compression codec_of(const entry_header& entry) {
  if ((entry.flags & (flag::old_codec | flag::scrambled)) != 0) return compression::unknown;
  if ((entry.flags & flag::zstd) != 0) return compression::zstd;
  return (entry.flags & flag::lz4) != 0 ? compression::lz4 : compression::none;
}

/// Reads the entry at `at`, and moves past it.
code_module read_entry(const region& entries, std::size_t& at) {
  const auto entry = entries.read<entry_header>(at, "the header of a module");
  if (entry.header_bytes < sizeof entry) entries.fail(at, "the header of a module is too short");
  if (entry.capability > 9999) entries.fail(at, fmt::format("a module is for sm_{}", entry.capability));
  const region header = entries.part(at, entry.header_bytes, "the header of a module");
  const region payload = entries.part(at + header.size(), entry.padded_bytes, "a module");

  code_module code;
  code.kind = kind_of(entry);
  code.compiled_for.capability = static_cast<int>(entry.capability);
  if ((entry.flags & flag::family) != 0) code.compiled_for.suffix = 'f';
  if ((entry.flags & flag::specific) != 0) code.compiled_for.suffix = 'a';
  if (code.kind == code_kind::ptx) code.ptx_version = {entry.major, entry.minor};
  code.codec = codec_of(entry);
  code.debug = (entry.flags & flag::debug) != 0;
  if (header.holds(entry.name_offset, entry.name_bytes)) {
    code.source = until_nul(header.bytes().substr(entry.name_offset, entry.name_bytes).substr(0, longest_name));
  }
  code.offset = payload.offset();
  code.stored_bytes = code.bytes = payload.size();
  if (code.codec != compression::none && entry.compressed_bytes != 0) {
    code.stored_bytes = payload.part(0, entry.compressed_bytes, "a compressed module").size();
    code.bytes = entry.plain_bytes;
  }
  if (code.bytes > largest_module)
    entries.fail(
        at, fmt::format("a module claims to hold {} bytes, and the limit is 1 GiB; build the file again", code.bytes));
  // A size is believed only as far as the codec can expand.
  const std::size_t greatest_ratio = code.codec == compression::lz4 ? 255 : 32'768;
  if (code.stored_bytes > largest_module || code.bytes / greatest_ratio > code.stored_bytes)
    entries.fail(at, fmt::format("{} compressed bytes cannot be a module of {}", code.stored_bytes, code.bytes));
  at += header.size() + payload.size();
  return code;
}

/// Reads the fatbin at `at`. Moves past what it has read, also if it throws.
fatbin read_one(const region& bytes, std::size_t& at) {
  fatbin found;
  found.offset = bytes.offset() + at;
  const std::size_t start = at;
  at += signature.size();
  const auto size = bytes.read<std::uint64_t>(at, "the header of a fatbin");
  const region entries = bytes.part(start + header_bytes, size, "a fatbin");
  at = start + header_bytes;
  for (std::size_t read = 0; read < size;) {
    const std::size_t before = entries.offset() + read;
    found.modules.push_back(read_entry(entries, read));
    at = start + header_bytes + read;
    if (before / window_bytes != (entries.offset() + read) / window_bytes) entries.drop_pages();
  }
  return found;
}

}  // namespace

bool is_fatbin(std::string_view bytes) { return bytes.starts_with(signature.substr(0, 4)); }

std::vector<fatbin> read_fatbins(const region& bytes) {
  std::vector<fatbin> found;
  const auto skip_padding = [&](std::size_t at) { return bytes.bytes().find_first_not_of('\0', at); };
  for (std::size_t at = skip_padding(0); at != std::string_view::npos; at = skip_padding(at)) {
    if (bytes.part(at, signature.size(), "the header of a fatbin").bytes() != signature) {
      bytes.fail(at, "a fatbin of version 1 should begin here");
    }
    found.push_back(read_one(bytes, at));
  }
  return found;
}

std::vector<fatbin> search_fatbins(const region& bytes) {
  constexpr int most_false_starts = 1000;
  std::vector<fatbin> found;
  const char* const begin = bytes.bytes().begin();
  int false_starts = 0;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t stop = std::min(bytes.size(), (at / window_bytes + 1) * window_bytes);
    const std::size_t length = std::min(bytes.size(), stop + signature.size() - 1) - at;
    const void* match = memmem(begin + at, length, signature.begin(), signature.size());
    if (match == nullptr) {
      if (stop % window_bytes == 0) bytes.drop_pages();
      at = stop;
      continue;
    }
    at = static_cast<std::size_t>(static_cast<const char*>(match) - begin);
    try {
      fatbin one = read_one(bytes, at);
      if (!one.modules.empty()) found.push_back(std::move(one));
    } catch (const value_error&) {
      // A program that reads fatbins has the signature among its constants, but not this often.
      if (++false_starts > most_false_starts) throw;
    }
  }
  return found;
}

std::string decompress(const region& file, const code_module& code) {
  const region stored = file.part(code.offset, code.stored_bytes, "a module");
  const std::string_view in = stored.bytes();
  if (code.codec == compression::none) return std::string{in};
  if (code.codec == compression::unknown) {
    throw value_error{
        fmt::format("the module at offset {} is encoded in a way that only NVIDIA's tools read", code.offset)};
  }

  const bool is_lz4 = code.codec == compression::lz4;
  std::string out(code.bytes, '\0');
  const std::size_t written =
      is_lz4 ? static_cast<std::size_t>(LZ4_decompress_safe(in.begin(), out.data(), static_cast<int>(in.size()),
                                                            static_cast<int>(out.size())))
             : ZSTD_decompress(out.data(), out.size(), in.begin(), in.size());
  if (written != out.size()) stored.fail(0, fmt::format("a module does not decompress as {}", to_string(code.codec)));
  return out;
}

}  // namespace lockstep::inspect::binary
