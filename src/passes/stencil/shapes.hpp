// A value is a flat sequence of elements, so its shape is only a label. A stencil needs the one that its views have.
#pragma once

#include "ir/graph/graph.hpp"

#include <optional>

namespace lockstep::compiler::stencil {

/// The elements that operand `k` of a node may read, without those that are broadcast. For a shift, that is its array.
[[nodiscard]] ir::view reach_of(const ir::graph& body, int id, int k);

/// Gives the state the shape of which its views are slices, as after `flat.reshape(n, n)`, and likewise the work that
/// is done on `u.ravel()`. The nodes keep their numbers, and the loop is not sealed. Nothing if no shape changes.
[[nodiscard]] std::optional<ir::loop> in_shape_of_views(const ir::loop& loop);

}  // namespace lockstep::compiler::stencil
