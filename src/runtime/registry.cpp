#include "runtime/registry.hpp"

#include <lockstep/detail/thread_device.hpp>
#include <lockstep/error.hpp>

#include "os/fork.hpp"
#include "os/resources.hpp"
#include "runtime/diagnostics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>
#include <utility>

namespace lockstep {
namespace {

using runtime::backend;
using runtime::discovery;
using runtime::find_device;

constinit std::atomic<runtime::deferred_work*> deferred{nullptr};
constinit std::atomic<runtime::device*> chosen_default{nullptr};
constinit thread_local std::optional<device> thread_device;
constinit std::atomic<unsigned> kernels_held{0};  // a bit for each `gpu_api`

unsigned bit_of(detail::gpu_api api) { return 1U << static_cast<unsigned>(api); }

/// The kernels that a back end's GPUs can run.
unsigned kernels_for(const backend& which) {
  return which.kernels == detail::gpu_api::none ? 0 : bit_of(which.kernels);
}

/// Written only while the library is loaded, so it needs no lock.
std::vector<backend>& registered() { return os::immortal<std::vector<backend>>(); }

/// Back ends start when they are first asked for, so a program on the CPU never loads a GPU's driver.
class started_backends {
public:
  const discovery& start(const backend& which) {
    const std::scoped_lock lock{mutex_};
    auto at = found_.find(which.api);
    if (at == found_.end()) at = found_.emplace(which.api, which.discover()).first;
    return at->second;
  }

  std::vector<runtime::device*> devices() {
    const std::scoped_lock lock{mutex_};
    std::vector<runtime::device*> all;
    for (const auto& [api, found] : found_) all.insert(all.end(), found.devices.begin(), found.devices.end());
    return all;
  }

private:
  os::process_mutex mutex_;
  std::map<std::string_view, discovery> found_;
};

const discovery& start(const backend& which) { return os::immortal<started_backends>().start(which); }

bool can_run_program(runtime::device& candidate) {
  const runtime::device_description& about = candidate.description();
  if (!about.is_accelerator) return true;
  if ((kernels_held & ~kernels_for(runtime::backend_of(candidate))) != 0) {
    runtime::warn_once(fmt::format(
        "running on the CPU, because this program's kernels were not compiled for the {}; rebuild it with `lockstep "
        "build FILE --target {}` or CMake's lockstep_add_executable, or set LOCKSTEP_DEVICE=cpu",
        about.name, about.properties.architecture));
    return false;
  }
  if (kernels_held != 0 || candidate.has_compiler()) return true;
  runtime::warn_once(
      fmt::format("running on the CPU, because the {} has no compiler here; LOCKSTEP_DEVICE={} says what to install",
                  about.name, about.id));
  return false;
}

runtime::device& choose_default() {
  if (const std::string spec = os::environment("LOCKSTEP_DEVICE"); !spec.empty()) {
    return find_device(spec, "LOCKSTEP_DEVICE");
  }
  for (const backend& which : runtime::backends()) {
    if (which.only_if_named && (kernels_held & kernels_for(which)) == 0) continue;
    const discovery& found = start(which);
    if (!found.devices.empty() && can_run_program(*found.devices.front())) return *found.devices.front();
  }
  throw internal_error("ls::default_device: not even the CPU was found");
}

/// Null if there is none.
const backend* backend_named(std::string_view api) {
  const auto all = runtime::backends();
  const auto which = std::ranges::find(all, api, &backend::api);
  return which == all.end() ? nullptr : &*which;
}

std::string backend_names() {
  std::vector<std::string_view> names;
  for (const backend& known : runtime::backends()) names.push_back(known.api);
  return fmt::to_string(fmt::join(names, ", "));
}

void add_devices(const backend& which, std::vector<device>& all) {
  for (runtime::device* found : start(which).devices) all.push_back(runtime::handle_of(*found));
}

}  // namespace

runtime::backend_registration::backend_registration(const backend& added) {
  registered().insert(std::ranges::upper_bound(registered(), added.preference, {}, &backend::preference), added);
}

std::span<const backend> runtime::backends() { return registered(); }
const backend& runtime::backend_of(const device& member) { return *backend_named(member.description().api); }

runtime::device& runtime::find_device(std::string_view spec, std::string_view asker) {
  const std::string_view api = spec.substr(0, spec.find(':'));
  const backend* const which = backend_named(api);
  std::size_t index = 0;
  bool understood = which != nullptr;
  if (understood && api.size() < spec.size()) {
    const auto [rest, problem] = std::from_chars(spec.begin() + api.size() + 1, spec.end(), index);
    understood = problem == std::errc{} && rest == spec.end();
  }
  if (!understood) {
    throw device_error(
        fmt::format("{}: unknown device \"{}\"; use one of {}, with a number as in cuda:1 where there are several",
                    asker, spec, backend_names()));
  }

  const discovery& found = start(*which);
  if (found.devices.empty())
    throw device_error(fmt::format("{}: device \"{}\" is absent: {}", asker, spec, found.why_none));
  if (index >= found.devices.size()) {
    std::vector<std::string_view> ids;
    for (const runtime::device* present : found.devices) ids.emplace_back(present->id());
    throw device_error(
        fmt::format("{}: device \"{}\" is absent; this machine has {}", asker, spec, fmt::join(ids, ", ")));
  }
  return *found.devices[index];
}

void runtime::set_deferred_work(deferred_work& work) { deferred = &work; }

void runtime::finish(device& target) {
  if (deferred_work* const work = deferred.load()) work->finish(target);
}

void runtime::flush(device& target) {
  if (deferred_work* const work = deferred.load()) work->flush(target);
}

void runtime::flush_all() {
  for (device* each : os::immortal<started_backends>().devices()) flush(*each);
}

void runtime::note_kernel(detail::gpu_api built_for) noexcept { kernels_held |= bit_of(built_for); }

device::device(std::string_view spec) : state_(&find_device(spec, "ls::device")) {}

std::vector<device> devices() {
  std::vector<device> all;
  for (const backend& which : runtime::backends()) {
    if (!which.only_if_named) add_devices(which, all);
  }
  return all;
}

std::vector<device> devices(std::string_view api) {
  const backend* const which = backend_named(api);
  if (which == nullptr)
    throw device_error(fmt::format("ls::devices: unknown back end \"{}\"; use one of {}", api, backend_names()));
  std::vector<device> all;
  add_devices(*which, all);
  return all;
}

std::vector<missing_backend> missing_backends() {
  std::vector<missing_backend> missing;
  for (const backend& which : runtime::backends()) {
    if (const discovery& found = start(which); found.devices.empty())
      missing.push_back({std::string{which.api}, found.why_none});
  }
  return missing;
}

bool has_accelerator() { return std::ranges::any_of(devices(), &device::is_accelerator); }

device default_device() {
  if (thread_device) return *thread_device;
  if (runtime::device* none = chosen_default.load(); none == nullptr) {
    chosen_default.compare_exchange_strong(none, &choose_default());
  }
  return runtime::handle_of(*chosen_default.load());
}

void set_default_device(device chosen) {
  if (thread_device)
    thread_device = chosen;
  else
    chosen_default = &runtime::state_of(chosen);
}

void set_default_device(std::string_view spec) {
  set_default_device(runtime::handle_of(find_device(spec, "ls::set_default_device")));
}

std::optional<device> detail::exchange_thread_device(std::optional<device> own) {
  return std::exchange(thread_device, own);
}

void synchronize() {
  const std::vector<runtime::device*> started = os::immortal<started_backends>().devices();
  for (runtime::device* each : started) runtime::flush(*each);
  for (runtime::device* each : started) each->synchronize();
  for (runtime::device* each : started) runtime::finish(*each);
}

}  // namespace lockstep
