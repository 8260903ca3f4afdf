// The parts of a kernel's explanation, each in a file of its own.
#pragma once

#include "inspect/ptx/explain/phrases.hpp"

namespace lockstep::inspect::ptx {

/// A function, and the means to speak of it.
struct subject {
  const analysis& facts;
  const value_printer& phrases;
  source_files& sources;

  [[nodiscard]] const instruction& operator[](int at) const { return facts.code.instructions[at]; }
  [[nodiscard]] int size() const { return static_cast<int>(facts.code.instructions.size()); }
};

/// Each instruction in words, under its source line.
[[nodiscard]] std::vector<instruction_group> listing_of(const subject& kernel);

/// The `mul` that ptxas may fuse with this instruction, or `none`.
[[nodiscard]] int fusable_product(const analysis& facts, const instruction& sum);

/// Warnings first. `assembled` may be null.
[[nodiscard]] std::vector<finding> findings_of(const subject& kernel, const resources* assembled);

[[nodiscard]] roofline roofline_of(const analysis& facts, const gpu_model& gpu);

/// What ptxas says of a module's kernels, by their names, or why it says nothing.
struct assembly {
  std::map<std::string, resources, std::less<>> kernels;
  std::string failure;
};

[[nodiscard]] assembly assemble(const module& unit, std::span<const function* const> kernels, target gpu,
                                const explain_options& options);

}  // namespace lockstep::inspect::ptx
