// Joins kernels in which each row needs only its own earlier results, as those of a softmax do.
#pragma once

#include "passes/fuse.hpp"
#include "passes/fusion/contents.hpp"
#include "passes/fusion/uses.hpp"

namespace lockstep::compiler {

/// Fills in `group::rows` and `group::is_later_stage`. `contents` has an entry for each group.
void find_stages(const ir::graph& graph, std::span<const node_uses> uses, std::span<const kernel_contents> contents,
                 const runtime::code_target& target, fusion& fused);

}  // namespace lockstep::compiler
