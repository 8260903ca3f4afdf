// Looking for shared libraries that the loader does not know of.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::os {

/// The shared library that holds the address, or an empty path.
[[nodiscard]] std::filesystem::path file_holding(const void* address);

/// The entries of a folder whose names start so, the last in the alphabet first.
[[nodiscard]] std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder,
                                                            std::string_view prefix);

/// Where other Python packages are, if this library is itself in a wheel.
[[nodiscard]] std::vector<std::filesystem::path> own_package_folders();

/// Where toolkits and NVIDIA's Python wheels put their libraries. For CUDA 12 each has a `wheel` folder of its own.
[[nodiscard]] std::vector<std::filesystem::path> cuda_folders(std::string_view wheel);

/// What to try for one of NVIDIA's libraries: its bare name, for the loader's search, and its copies in those folders.
[[nodiscard]] std::vector<std::string> cuda_candidates(std::string_view wheel, const std::string& file);

/// What to try for one of ROCm's libraries, such as "amdhip64", the newest release first.
[[nodiscard]] std::vector<std::string> rocm_candidates(std::string_view name);

}  // namespace lockstep::os
