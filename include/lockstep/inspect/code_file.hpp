// The GPU code in a file: PTX text, a cubin, a fatbin, an object, an archive, an executable or a shared library.
#pragma once

#include <lockstep/inspect/gpus.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inspect {

enum class file_format : std::uint8_t { ptx, cubin, fatbin, object, archive, executable, shared_library };
enum class code_kind : std::uint8_t { machine_code, ptx, lto_ir, unknown };
enum class compression : std::uint8_t { none, lz4, zstd, unknown };

/// How a fatbin comes to be loaded.
enum class fatbin_role : std::uint8_t {
  registered,   ///< by the CUDA runtime; or it is a file of its own
  prelinked,    ///< likewise, but if nothing in it fits, the driver links the relocatable ones instead
  relocatable,  ///< not until it is linked (nvcc -dc)
  embedded,     ///< by the program's own code, if that chooses to: it lies among ordinary data
};

/// "shared library"
[[nodiscard]] std::string_view to_string(file_format format);
/// "machine code"
[[nodiscard]] std::string_view to_string(code_kind kind);
[[nodiscard]] std::string_view to_string(compression codec);
[[nodiscard]] std::string_view to_string(fatbin_role role);

/// One unit of code for one target.
struct code_module {
  code_kind kind = code_kind::unknown;
  target compiled_for;  ///< none for a fragment of PTX without `.target`
  version ptx_version;  ///< of PTX that has a `.version`
  compression codec = compression::none;
  bool debug = false;            ///< built with -G
  std::string source;            ///< the name of its source file, if that was recorded
  std::size_t offset = 0;        ///< of its stored bytes in the file
  std::size_t stored_bytes = 0;  ///< in the file
  std::size_t bytes = 0;         ///< once decompressed
};

/// The modules of one translation unit, of which the driver loads one. A cubin or PTX text counts as a fatbin too.
struct fatbin {
  std::vector<code_module> modules;
  fatbin_role role = fatbin_role::registered;
  std::size_t offset = 0;
  std::string member;   ///< of the archive that holds it
  std::string section;  ///< of the ELF file that holds it
};

/// A file is mapped, not read, and a module is decompressed only on request. Copies share the mapping.
class code_file {
public:
  /// Throws `value_error`, with the offset, for a file that is unreadable, damaged or of another format. Any text is
  /// taken for PTX, which a parser may then refuse; a byte-order mark is dropped, and UTF-16 becomes UTF-8.
  explicit code_file(const std::filesystem::path& path);
  /// The same for bytes in memory. Messages call them `name`.
  code_file(std::string bytes, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] file_format format() const { return format_; }
  /// In the file's order. None for a binary without GPU code.
  [[nodiscard]] std::span<const fatbin> fatbins() const { return fatbins_; }

  /// The text of a module of PTX, or the cubin of one of machine code. Throws `value_error` if it is damaged.
  [[nodiscard]] std::string contents(const code_module& code) const;

private:
  void own(std::string bytes);
  void read();
  void read_text();

  std::string name_;
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  bool is_mapped_ = false;
  file_format format_ = file_format::ptx;
  std::vector<fatbin> fatbins_;
};

}  // namespace lockstep::inspect
