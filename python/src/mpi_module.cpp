// lockstep._mpi, for lockstep/mpi.py
#include <lockstep/mpi.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bridge.hpp"

namespace lockstep::python {
namespace {

namespace nb = nanobind;
using mpi::communicator;
using mpi::partition;

const bridge* core = nullptr;

std::optional<array> to_optional(nb::handle given) {
  return given.is_none() ? std::nullopt : std::optional{core->to_array(given)};
}

std::vector<array> to_arrays(nb::handle list) {
  std::vector<array> all;
  for (const nb::handle each : list) all.push_back(core->to_array(each));
  return all;
}

axes to_axes(const std::optional<std::vector<int>>& list) { return list ? axes{*list} : axes{}; }

nb::capsule store_for(const communicator& among, const nb::dict& split) {
  const auto make = [among, split](const std::string& file, const std::vector<checkpoint::variable>& variables,
                                   const checkpoint_options& options) {
    std::vector<mpi::checkpoint::variable> all;
    for (const checkpoint::variable& each : variables) {
      if (split.contains(each.name.c_str()))
        all.emplace_back(each.name, *std::get<array*>(each.place), nb::cast<partition>(split[each.name.c_str()]));
      else
        all.emplace_back(each);
    }
    return detail::store_for(among, file, all, options);
  };
  return {new store_factory{make}, store_factory_name,
          [](void* held) noexcept { delete static_cast<store_factory*>(held); }};
}

void add_communicator(nb::module_& m) {
  nb::class_<communicator>(m, "Communicator")
      .def(nb::init<>())
      .def_static("from_fortran", &communicator::from_fortran)
      .def("rank", &communicator::rank)
      .def("size", &communicator::size)
      .def("abort", &communicator::abort)
      .def("barrier", &communicator::barrier)
      .def("store_for", store_for)
      .def(
          "broadcast",
          [](const communicator& self, nb::handle a, int root) {
            return core->to_python(self.broadcast(to_optional(a).value_or(array{}), root));
          },
          nb::arg().none(), nb::arg())
      .def("scatter_add",
           [](const communicator& self, nb::handle a, nb::handle indices, nb::handle values) {
             const std::vector<array> held = to_arrays(indices);
             self.scatter_add(core->to_target(a), std::vector<subscript>(held.begin(), held.end()),
                              core->to_array(values));
           })
      .def(
          "histogram",
          [](const communicator& self, nb::handle a, nb::handle bins, nb::handle weights, bool density) {
            const histogram_result made =
                self.histogram(core->to_array(a), core->to_binning(bins), to_optional(weights), density);
            return nb::make_tuple(core->to_python(made.counts), core->to_python(made.edges));
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def(
          "histogramdd",
          [](const communicator& self, nb::handle sample, nb::handle listed, nb::handle weights, bool density,
             bool is_2d) {
            const std::vector<array> points = to_arrays(sample);
            std::vector<binning> bins;
            for (const nb::handle each : listed) bins.push_back(core->to_binning(each));
            const histogramdd_result made =
                is_2d ? self.histogram2d(points.at(0), points.at(1), bins, to_optional(weights), density)
                      : self.histogramdd(points, bins, to_optional(weights), density);
            nb::list edges;
            for (const array& each : made.edges) edges.append(core->to_python(each));
            return nb::make_tuple(core->to_python(made.counts), edges);
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

void add_partition(nb::module_& m) {
  using axis_list = std::optional<std::vector<int>>;
  nb::class_<partition> type{m, "Partition"};
  type.def_static("make",
                  [](const communicator& among, std::int64_t rows, bool are_own, std::int64_t depth, bool periodic) {
                    return are_own ? partition::from_counts(among, rows, {depth, periodic})
                                   : partition{among, rows, {depth, periodic}};
                  })
      .def("total", &partition::total)
      .def("start", &partition::start)
      .def("stop", &partition::stop)
      .def("count", &partition::count)
      .def("indices", [](const partition& self) { return core->to_python(self.indices()); })
      .def("local", [](const partition& self, nb::handle a) { return core->to_python(self.local(core->to_array(a))); })
      .def("local_stream", [](const partition& self, const random::generator& whole) { return self.local(whole); })
      .def("owned", [](const partition& self, nb::handle a) { return core->to_python(self.owned(core->to_array(a))); })
      .def("exchange",
           [](const partition& self, nb::handle listed) {
             std::vector<array> fields;
             for (const nb::handle each : listed) fields.push_back(core->to_target(each));
             self.exchange(fields);
           })
      .def(
          "scatter",
          [](const partition& self, nb::handle whole, int root) {
            return core->to_python(self.scatter(to_optional(whole).value_or(array{}), root));
          },
          nb::arg().none(), nb::arg())
      .def("gather",
           [](const partition& self, nb::handle a, int root) {
             const std::optional<array> whole = self.gather(core->to_array(a), root);
             return whole ? core->to_python(*whole) : nb::none();
           })
      .def("allgather",
           [](const partition& self, nb::handle a) { return core->to_python(self.allgather(core->to_array(a))); })
      .def("var", [](const partition& self, nb::handle a, const axis_list& over, bool keep, double correction) {
        return core->to_python(self.var(core->to_array(a), to_axes(over), keep, correction));
      });

  using reduction = array (partition::*)(const array&, const axes&, bool) const;
  constexpr std::pair<const char*, reduction> reductions[] = {
      {"sum", &partition::sum},   {"prod", &partition::prod},     {"min", &partition::min},
      {"max", &partition::max},   {"argmin", &partition::argmin}, {"argmax", &partition::argmax},
      {"mean", &partition::mean}, {"any", &partition::any},       {"all", &partition::all}};
  for (const auto& [name, method] : reductions)
    type.def(name, [method = method](const partition& self, nb::handle a, const axis_list& over, bool keep) {
      return core->to_python((self.*method)(core->to_array(a), to_axes(over), keep));
    });
}

}  // namespace
}  // namespace lockstep::python

NB_MODULE(_mpi, m) {
  using namespace lockstep::python;
  core = static_cast<const bridge*>(
      nb::cast<nb::capsule>(nb::module_::import_("lockstep._core").attr("_bridge")).data(bridge::name));
  add_communicator(m);
  add_partition(m);
}
