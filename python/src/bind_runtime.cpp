// Devices, events, settings and counters.
#include <lockstep/detail/thread_device.hpp>
#include <lockstep/queue.hpp>
#include <lockstep/settings.hpp>
#include <lockstep/stats.hpp>

#include "binding.hpp"
#include "host_constants.hpp"

namespace lockstep::python {
namespace {

using waits = nb::call_guard<without_gil>;

nb::dict properties_of(device on) {
  const device_properties given = on.properties();
  nb::dict all;
  all["name"] = on.name();
  all["api"] = on.api();
  all["is_accelerator"] = on.is_accelerator();
  all["architecture"] = given.architecture;
  all["driver"] = given.driver;
  all["compute_units"] = given.compute_units;
  all["warp_size"] = given.warp_size;
  all["max_block_threads"] = given.max_block_threads;
  all["max_block"] = nb::make_tuple(given.max_block[0], given.max_block[1], given.max_block[2]);
  all["max_grid"] = nb::make_tuple(given.max_grid[0], given.max_grid[1], given.max_grid[2]);
  all["max_shared_bytes"] = given.max_shared_bytes;
  all["memory_bytes"] = given.memory_bytes;
  all["lacks"] = given.lacks;
  return all;
}

nb::dict memory_of(device on) {
  nb::dict all;
  all["free"] = on.memory_free();
  all["in_use"] = on.memory_in_use();
  all["held"] = on.memory_held();
  all["limit"] = on.memory_limit();
  return all;
}

void wait_for(std::optional<device> on) {
  await_unbounded_loops(on);
  const without_gil waiting;
  if (on)
    on->synchronize();
  else
    synchronize();
}

void def_devices(core_module& m) {
  m.def("_devices", [] { return devices(); });
  m.def("_devices_of", [](std::string_view api) { return devices(api); });
  m.def("_device_id", [](std::optional<device> on) { return (on ? *on : default_device()).id(); });
  m.def("_default_device", default_device);
  m.def("_exchange_thread_device", detail::exchange_thread_device, "device"_a.none());
  m.def("_set_default_device", [](device on) { set_default_device(on); });
  m.def("_device_properties", properties_of);
  m.def("_missing_backends", [] {
    nb::dict reasons;
    for (const missing_backend& each : missing_backends()) reasons[each.api.c_str()] = each.reason;
    return reasons;
  });
  m.def("_memory", memory_of);
  m.def("_set_memory_limit", [](device on, std::size_t bytes) { on.set_memory_limit(bytes); });
  m.def("_release_memory", [](device on) {
    forget_constants();
    const without_gil waiting;
    on.release_memory();
  });
  m.def("_synchronize", wait_for);
  m.def("synchronize", [] { wait_for({}); }, "Computes this thread's pending arrays, and waits for every device.");
  m.def(
      "eval",
      [](nb::handle a) {
        const array value = to_array(a);
        (void)eval(value);
        return result{is_array(a) ? nb::borrow(a) : as_ndarray(value).value};
      },
      "a"_a,
      "Starts to compute `a` and all else that this thread has pending on its device. Returns `a`, and does not wait.");

  nb::class_<event>(m, "_Event")
      .def("done", &event::done)
      .def("wait", &event::wait, waits{})
      .def("seconds_since", &event::seconds_since, waits{});
  m.def("_wait_for", [](device on, const event& point) { on.default_queue().wait(point); }, waits{});
  m.def("_record", [](device on) { return on.default_queue().record(); }, waits{});
}

void def_settings(core_module& m) {
  m.def("get_math_mode", [] { return to_string(get_math_mode()); }, "'reproducible', 'strict' or 'fast'.");
  m.def(
      "set_math_mode", [](std::string_view mode) { set_math_mode(mode); }, "mode"_a,
      "LOCKSTEP_MATH: the mode of the operations recorded from now on.");
#define LOCKSTEP_SETTING(name, doc)     \
  m.def("get_" #name, get_##name, doc); \
  m.def("set_" #name, set_##name, "value"_a, doc)
  LOCKSTEP_SETTING(thread_count, "LOCKSTEP_THREADS: how many threads the CPU device runs; 0 restores the default.");
  LOCKSTEP_SETTING(flush_bound, "LOCKSTEP_FLUSH_BOUND: the most operations that a thread keeps pending.");
  LOCKSTEP_SETTING(always_compile, "LOCKSTEP_ALWAYS_COMPILE: whether the CPU compiles what is quicker to interpret.");
  LOCKSTEP_SETTING(cache_dir, "LOCKSTEP_CACHE_DIR: where compiled kernels are kept.");
  LOCKSTEP_SETTING(cache_limit, "LOCKSTEP_CACHE_LIMIT: the bytes that the cache folder may hold.");
  LOCKSTEP_SETTING(dump, "LOCKSTEP_DUMP: which of 'ir,plan,source,ptx' to write to standard error.");
  LOCKSTEP_SETTING(host_compiler, "LOCKSTEP_CXX: the program that compiles kernels for the CPU.");
  LOCKSTEP_SETTING(cuda_driver, "LOCKSTEP_CUDA_DRIVER: the path of libcuda.so.1; empty means to search.");
  LOCKSTEP_SETTING(nvrtc, "LOCKSTEP_NVRTC: the path of libnvrtc.so; empty means to search.");
  LOCKSTEP_SETTING(hip_runtime, "LOCKSTEP_HIP_RUNTIME: the path of libamdhip64.so; empty means to search.");
  LOCKSTEP_SETTING(hiprtc, "LOCKSTEP_HIPRTC: the path of libhiprtc.so; empty means to search.");
#undef LOCKSTEP_SETTING
}

void def_counters(core_module& m) {
  nb::class_<statistics> counters(m, "Statistics", "Counters of the work that the process has submitted.");
  constexpr std::pair<const char*, std::int64_t statistics::*> counts[] = {
      {"launches", &statistics::launches},
      {"compiles", &statistics::compiles},
      {"disk_cache_hits", &statistics::disk_cache_hits},
      {"memory_cache_hits", &statistics::memory_cache_hits},
      {"kernels_loaded", &statistics::kernels_loaded},
      {"operations_interpreted", &statistics::operations_interpreted},
      {"bytes_to_device", &statistics::bytes_to_device},
      {"bytes_to_host", &statistics::bytes_to_host},
      {"bytes_on_device", &statistics::bytes_on_device},
      {"allocations", &statistics::allocations},
      {"bytes_in_use", &statistics::bytes_in_use},
      {"peak_bytes_in_use", &statistics::peak_bytes_in_use},
  };
  for (const auto& [name, member] : counts) counters.def_ro(name, member);
  counters.def_ro("compile_seconds", &statistics::compile_seconds);
  counters.def("__repr__", [](nb::handle self) {
    std::string text;
    for (const nb::handle name : self.type().attr("__dict__"))
      if (const std::string key = nb::str(name).c_str(); key[0] != '_')
        text += (text.empty() ? "" : ", ") + key + "=" + nb::str(nb::getattr(self, name)).c_str();
    return "Statistics(" + text + ")";
  });
  m.def("stats", stats, "Counts what has been submitted; pending operations are not, until something computes them.");
  m.def("reset_stats", reset_stats, "Zeroes the counters, and lowers the peak to the bytes now in use.");
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  def_devices(m);
  def_settings(m);
  def_counters(m);
}

}  // namespace lockstep::python
