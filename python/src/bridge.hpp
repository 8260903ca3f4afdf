// What passes, in capsules, between lockstep._core and lockstep._mpi, which cannot link with each other.
#pragma once

#include <lockstep/array/histograms.hpp>
#include <lockstep/io/checkpoint.hpp>

#include <nanobind/nanobind.h>

#include <functional>

namespace lockstep::python {

/// `_core._bridge`: its conversions.
struct bridge {
  static constexpr const char* name = "lockstep.bridge";

  array (*to_array)(nanobind::handle);
  const array& (*to_target)(nanobind::handle);
  nanobind::object (*to_python)(array);
  binning (*to_binning)(nanobind::handle);
};

/// From `_mpi`, for `_core._Checkpoint`.
using store_factory = std::function<std::shared_ptr<detail::checkpoint_store>(
    const std::string& file, const std::vector<checkpoint::variable>& variables, const checkpoint_options& options)>;

inline constexpr const char* store_factory_name = "lockstep.store_factory";

[[nodiscard]] inline const store_factory& store_factory_in(const nanobind::capsule& holder) {
  return *static_cast<const store_factory*>(holder.data(store_factory_name));
}

}  // namespace lockstep::python
