// The dynamic loader.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lockstep::os {

class descriptor;

/// A library that is opened at run time, and stays open.
class shared_library {
public:
  /// Throws `device_error` with the loader's reason.
  explicit shared_library(std::string path);
  /// From a `descriptor::in_memory`. Throws likewise.
  explicit shared_library(const descriptor& file);
  [[nodiscard]] static std::optional<shared_library> try_open(const std::string& path);

  /// Null if there is no such symbol.
  [[nodiscard]] void* find(const char* name) const;
  [[nodiscard]] bool has(const char* name) const { return find(name) != nullptr; }
  /// Throws `device_error` if there is no such function.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(require(name));
  }

  [[nodiscard]] const std::string& path() const { return path_; }

private:
  shared_library(std::string path, void* handle) : path_(std::move(path)), handle_(handle) {}
  [[nodiscard]] void* require(const char* name) const;

  std::string path_;
  void* handle_;
};

/// A symbol of the program, or of a library that it links. Null if there is none.
[[nodiscard]] void* find_global_symbol(const char* name);

/// The files of all libraries in this process.
[[nodiscard]] std::vector<std::string> loaded_libraries();

/// The program, a library, or a kernel that was compiled from text.
struct loaded_image {
  std::string file;             ///< by a path that other processes can open too
  bool is_library_file = true;  ///< false for the program, and for what was loaded from memory
  std::uintptr_t base = 0;
  std::uintptr_t thread_local_base = 0;  ///< 0 until the calling thread has used one of its variables
};

[[nodiscard]] loaded_image image_holding(const void* address);

}  // namespace lockstep::os
