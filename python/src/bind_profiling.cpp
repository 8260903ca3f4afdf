// The profile, the verifier and benchmarks.
#include <lockstep/benchmark.hpp>
#include <lockstep/profile.hpp>
#include <lockstep/verify.hpp>

#include "binding.hpp"

namespace lockstep::python {
namespace {

template <class T>
std::string text_of(const T& value) {
  return to_string(value);
}

const char* name_of(work_kind kind) {
  switch (kind) {
    case work_kind::kernel: return "kernel";
    case work_kind::fused: return "fused";
    case work_kind::routine: return "routine";
    case work_kind::interpreted: return "interpreted";
    case work_kind::copy: break;
  }
  return "copy";
}

void def_profile(core_module& m) {
  nb::class_<profile_entry>(m, "ProfileEntry", "All the runs of one kernel or copy on one device.")
      .def_ro("name", &profile_entry::name)
      .def_ro("device", &profile_entry::device)
      .def_prop_ro("kind", [](const profile_entry& one) { return name_of(one.kind); })
      .def_ro("calls", &profile_entry::calls)
      .def_ro("seconds", &profile_entry::seconds)
      .def_ro("bytes", &profile_entry::bytes)
      .def_ro("operations", &profile_entry::operations)
      .def_ro("share_of_limit", &profile_entry::share_of_limit)
      .def_ro("bound_by_memory", &profile_entry::bound_by_memory);
  nb::class_<profile_report>(m, "Profile", "What has been timed. It prints as a table.")
      .def_ro("entries", &profile_report::entries)
      .def_ro("compiles", &profile_report::compiles)
      .def_ro("disk_cache_hits", &profile_report::disk_cache_hits)
      .def_ro("compile_seconds", &profile_report::compile_seconds)
      .def_ro("warnings", &profile_report::warnings)
      .def("__repr__", text_of<profile_report>);

  constexpr const char* doc = "LOCKSTEP_PROFILE: whether launches and copies are timed, for a table at exit.";
  m.def("get_profile", get_profile, doc);
  m.def("set_profile", set_profile, "value"_a, doc);
  m.def("profile", profile, nb::call_guard<without_gil>{}, "What has been timed so far. Waits for that work.");
  m.def("reset_profile", reset_profile, nb::call_guard<without_gil>{}, "Forgets what has been timed.");
  m.def("_push_range", push_range);
  m.def("_pop_range", pop_range);
}

void def_verify(core_module& m) {
  constexpr const char* doc = "LOCKSTEP_VERIFY: the device that repeats each launch to compare the bits; '' for none.";
  m.def("get_verify", get_verify, doc);
  m.def("set_verify", set_verify, "value"_a, doc);
  const nb::object type = nb::steal(
      PyErr_NewExceptionWithDoc("lockstep.MismatchError", "Under LOCKSTEP_VERIFY, two devices gave different results.",
                                PyExc_RuntimeError, nullptr));
  m.attr("MismatchError") = type;
  raise_as<mismatch_error>(type);
}

class python_call final : public detail::benchmarked {
public:
  python_call(nb::handle run, nb::handle wait) : run_(run), wait_(wait) {}

  void run() override { kept_ = run_(); }
  void wait() override { wait_(); }
  bool drop() override { return !std::exchange(kept_, {}).is_none(); }

private:
  nb::handle run_, wait_;
  nb::object kept_;
};

void def_benchmark(core_module& m) {
  nb::class_<benchmark_result>(m, "BenchmarkResult", "The times of a benchmark, in seconds.")
      .def_ro("seconds", &benchmark_result::seconds)
      .def_ro("host_seconds", &benchmark_result::host_seconds)
      .def_ro("launches", &benchmark_result::launches)
      .def_prop_ro("median", &benchmark_result::median)
      .def_prop_ro("min", &benchmark_result::min)
      .def_prop_ro("max", &benchmark_result::max)
      .def("__repr__", text_of<benchmark_result>);
  m.def("_benchmark", [](nb::handle run, nb::handle wait, int warmups, int runs, double seconds) {
    python_call call{run, wait};
    return detail::benchmark(call, {warmups, runs, seconds});
  });
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  def_profile(m);
  def_verify(m);
  def_benchmark(m);
}

}  // namespace lockstep::python
