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

[[nodiscard]] topic topic_of(std::string label, const std::vector<change>& changes);
/// "square.cu:4", or nothing.
[[nodiscard]] std::string place_of(const source_line& source);
/// "square.cu:4, PTX lines 40 and 52"
[[nodiscard]] std::string place_of(const finding& found);
/// The note of an instruction, with whether it is inline PTX.
[[nodiscard]] std::string note_of(const explained_instruction& one);
/// What is said instead of explaining so many kernels.
[[nodiscard]] std::string too_many(const explanation& explained);

}  // namespace lockstep::inspect::ptx
