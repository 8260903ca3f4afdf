// Telling that two masks or lists of indices are the same, so that what is known of one serves the other.
#pragma once

#include <lockstep/array/handle.hpp>

#include <optional>
#include <vector>

namespace lockstep::arrays {

/// Equal for arrays that are one view of one version.
struct array_identity {
  std::uint64_t stamp;
  lockstep::shape shape;
  std::vector<std::int64_t> strides;
  std::int64_t offset;
  friend bool operator==(const array_identity&, const array_identity&) = default;
};

[[nodiscard]] array_identity identity_of(const array& a);

/// Gives the identity of a mask to a new copy of it that is never written, if that has the same layout.
void share_identity(const array& copy, const array_identity& original);

/// The counts of the last few masks are kept, so that `x[alive]` and `y[alive]` wait for the device only once.
class remembered_count {
public:
  explicit remembered_count(const array& mask);
  /// For once the mask has been read, since another thread may have written it first.
  void ignore_if_written(const array& mask);

  [[nodiscard]] std::optional<std::int64_t> find() const;
  void keep(std::int64_t count) const;

private:
  std::optional<array_identity> mask_;  ///< nothing if it may change without our knowing
};

}  // namespace lockstep::arrays
