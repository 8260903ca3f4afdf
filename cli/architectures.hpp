// NVIDIA's architectures: "sm_90" names machine code, and "compute_90" names PTX, which later GPUs can compile too.
// AMD's are machine code alone, such as "gfx90a".
#pragma once

#include <filesystem>
#include <string_view>

#include "compiler.hpp"
#include "words.hpp"

namespace lockstep::cli {

/// 90 for "sm_90", "sm_90a" and "compute_90"; 0 for what is no architecture.
[[nodiscard]] int capability_of(std::string_view architecture);

[[nodiscard]] bool is_amd_architecture(std::string_view name);

/// "compute_90" for "sm_90".
[[nodiscard]] std::string ptx_of(std::string_view architecture);

/// Those that this nvcc compiles for, oldest first.
[[nodiscard]] words known_architectures(const std::filesystem::path& nvcc);

/// Those of `known` that a binary holds by default.
[[nodiscard]] words common_architectures(const words& known);

/// Those of this machine's GPUs, of the back end "cuda" or "hip".
[[nodiscard]] words local_architectures(std::string_view api = "cuda");

/// The best code among `known` that runs on each of these GPUs. Nothing for a GPU that is too old.
[[nodiscard]] words code_for(const words& gpus, const words& known);

/// Adds PTX for the newest, unless some is there already.
[[nodiscard]] words with_ptx(words architectures);

/// The architectures that the user's targets name, each once. Throws `value_error` for one that nvcc lacks, and
/// for those of two vendors.
[[nodiscard]] gpu_code resolve_targets(words targets);

/// What a binary holds by default.
[[nodiscard]] gpu_code common_code(const std::filesystem::path& nvcc);

/// For a listing, which is of one architecture: the local GPU's, or else the oldest in common use.
[[nodiscard]] std::string default_gpu_target();

}  // namespace lockstep::cli
