#include "os/library_search.hpp"

#include "os/process.hpp"
#include "os/resources.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace lockstep::os {

namespace fs = std::filesystem;

fs::path file_holding(const void* address) {
  Dl_info about{};
  return dladdr(address, &about) != 0 ? about.dli_fname : "";
}

std::vector<fs::path> entries_of(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code problem;
  for (fs::directory_iterator at{folder, problem}; !problem && at != fs::directory_iterator{}; at.increment(problem)) {
    if (at->path().filename().string().starts_with(prefix)) found.push_back(at->path());
  }
  std::ranges::sort(found, std::greater{});
  return found;
}

std::vector<fs::path> own_package_folders() {
  const fs::path own_folder = file_holding(reinterpret_cast<const void*>(&own_package_folders)).parent_path();
  if (!own_folder.is_absolute()) return {};
  return {own_folder.parent_path(), own_folder.parent_path().parent_path()};
}

std::vector<fs::path> cuda_folders(std::string_view wheel) {
  std::vector<fs::path> folders;
  const auto add_wheels = [&](const fs::path& packages) {
    folders.insert(folders.end(), {packages / "nvidia/cu13/lib", packages / "nvidia" / wheel / "lib"});
  };
  const auto add_prefix = [&](const fs::path& prefix) {
    if (!prefix.is_absolute()) return;
    folders.insert(folders.end(), {prefix / "lib64", prefix / "lib"});
    for (const fs::path& python : entries_of(prefix / "lib", "python3")) {
      add_wheels(python / "site-packages");
      add_wheels(python / "dist-packages");
    }
  };

  for (const fs::path& packages : own_package_folders()) add_wheels(packages);
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"})
    add_prefix(environment(variable));
  if (const auto nvcc = find_program("nvcc")) add_prefix(nvcc->parent_path().parent_path());
  for (const char* base : {"/usr/local", "/opt"}) {
    for (const fs::path& toolkit : entries_of(base, "cuda")) add_prefix(toolkit);
  }
  add_prefix(fs::path{environment("HOME")} / ".local");
  add_prefix("/usr/local");
  return folders;
}

std::vector<std::string> cuda_candidates(std::string_view wheel, const std::string& file) {
  std::vector<std::string> paths{file};
  for (const fs::path& folder : cuda_folders(wheel))
    if (std::error_code ignored; fs::exists(folder / file, ignored)) paths.push_back(folder / file);
  return paths;
}

std::vector<std::string> rocm_candidates(std::string_view name) {
  std::vector<fs::path> folders{""};  // the loader's own search
  if (const fs::path chosen = environment("ROCM_PATH"); chosen.is_absolute())
    folders.insert(folders.begin(), chosen / "lib");
  folders.emplace_back("/opt/rocm/lib");
  std::vector<std::string> paths;
  for (const fs::path& folder : folders) {
    for (const char* ending : {".so.7", ".so.6", ".so.5", ".so"})
      paths.push_back(folder / ("lib" + std::string{name} + ending));
  }
  return paths;
}

}  // namespace lockstep::os
