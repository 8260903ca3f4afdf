// The sentences that the terminal's text and the page have in common.
#pragma once

#include <lockstep/inspect/diff.hpp>

namespace lockstep::inspect::ptx {

/// Sentences under a label such as "per thread".
struct topic {
  std::string label;
  std::vector<std::string> sentences;
};

[[nodiscard]] std::vector<topic> topics_of(const explained_module& unit);
[[nodiscard]] std::vector<topic> topics_of(const explained_kernel& kernel);

/// "1 load (4 bytes), 1 store (4 bytes), 1 fma; 2 float32 and 5 integer operations; 17 instructions"
[[nodiscard]] std::string words_of(const work& done);
/// "square.cu:4", or nothing.
[[nodiscard]] std::string place_of(const source_line& source);
/// "square.cu:4, PTX lines 40 and 52"
[[nodiscard]] std::string place_of(const finding& found);
/// Its summary, with how often and where.
[[nodiscard]] std::string words_of(const change& one);
/// The note of an instruction, with whether it is inline PTX.
[[nodiscard]] std::string note_of(const explained_instruction& one);
/// What is said instead of explaining so many kernels.
[[nodiscard]] std::string too_many(const explanation& explained);

}  // namespace lockstep::inspect::ptx
