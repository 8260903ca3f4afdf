#include "os/shared_library.hpp"

#include <lockstep/error.hpp>

#include "os/descriptor.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <span>

namespace lockstep::os {
namespace {

void* open_library(const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }

/// The loader takes two files of one name for the same, and descriptors are reused. So each load spells its path
/// differently, with a serial number in the bits of "./" and "/".
std::string unique_path(const descriptor& file) {
  static constinit std::atomic<std::uint64_t> loads{0};
  std::error_code ignored;
  std::string path = std::filesystem::canonical("/proc/self", ignored) / "fd/";  // a debugger has its own /proc/self
  for (std::uint64_t serial = ++loads; serial != 0; serial /= 2) path += serial % 2 != 0 ? "./" : "/";
  return path + std::to_string(file.number());
}

template <class Visit>
void for_each_image(Visit visit) {
  const auto call = [](dl_phdr_info* image, std::size_t, void* visitor) {
    (*static_cast<Visit*>(visitor))(*image);
    return 0;
  };
  dl_iterate_phdr(call, &visit);
}

}  // namespace

shared_library::shared_library(std::string path) : path_(std::move(path)), handle_(open_library(path_)) {
  if (handle_ == nullptr) throw device_error(dlerror());
}

shared_library::shared_library(const descriptor& file) : shared_library(unique_path(file)) {}

std::optional<shared_library> shared_library::try_open(const std::string& path) {
  void* const handle = open_library(path);
  if (handle == nullptr) return {};
  return shared_library{path, handle};
}

void* shared_library::find(const char* name) const { return dlsym(handle_, name); }

void* shared_library::require(const char* name) const {
  void* const address = find(name);
  if (address == nullptr) throw device_error(path_ + " has no function " + name);
  return address;
}

void* find_global_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> files;
  for_each_image([&](const dl_phdr_info& image) { files.emplace_back(image.dlpi_name); });
  return files;
}

loaded_image image_holding(const void* address) {
  loaded_image found;
  for_each_image([&](const dl_phdr_info& image) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - image.dlpi_addr;
    const auto holds_it = [&](const auto& segment) { return offset - segment.p_vaddr < segment.p_memsz; };
    if (std::ranges::none_of(std::span{image.dlpi_phdr, image.dlpi_phnum}, holds_it)) return;
    // The program's own file may have no name any more.
    found.file = *image.dlpi_name != '\0' ? image.dlpi_name : "/proc/" + std::to_string(getpid()) + "/exe";
    found.is_library_file = !found.file.starts_with("/proc/");
    found.base = image.dlpi_addr;
    found.thread_local_base = reinterpret_cast<std::uintptr_t>(image.dlpi_tls_data);
  });
  return found;
}

}  // namespace lockstep::os
