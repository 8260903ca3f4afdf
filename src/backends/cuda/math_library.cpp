#include "backends/cuda/math_library.hpp"

#include "os/library_search.hpp"

#include <fmt/core.h>

#include <mutex>

namespace lockstep::cuda {
namespace {

struct library_facts {
  const char *title, *file, *prefix;
  int versions_behind;  ///< of its file, against CUDA's
  int out_of_memory;    ///< its status for that
  const char* suffix;   ///< of the functions that make and set a handle
};

const library_facts& facts_of(math_library::name which) {
  static constexpr library_facts blas{"cuBLAS", "cublas", "cublas", 0, 3, "_v2"};
  static constexpr library_facts fft{"cuFFT", "cufft", "cufft", 1, 2, ""};
  static constexpr library_facts solver{"cuSOLVER", "cusolver", "cusolverDn", 1, 2, ""};
  if (which == math_library::name::blas) return blas;
  return which == math_library::name::fft ? fft : solver;
}

/// The newest major release of CUDA that serves the GPU and its driver.
int newest_release(runtime::device& gpu) {
  const int architecture = std::stoi(gpu.description().properties.architecture.substr(3));
  return architecture < 75 ? 12 : context_of(gpu).api.version / 1000;
}

/// These libraries need one another by name, and the loader binds each name once. So a second copy is never opened to
/// compare versions, and one that the process has already goes first.
os::shared_library open(const library_facts& facts, runtime::device& gpu) {
  const int newest = newest_release(gpu);
  std::string reasons;
  for (int major = newest; major >= 12; --major) {
    const std::string file = fmt::format("lib{}.so.{}", facts.file, major - facts.versions_behind);
    for (const std::string& path : os::cuda_candidates(facts.file, file)) {
      try {
        return os::shared_library{path};
      } catch (const device_error& problem) {
        reasons.append(reasons.empty() ? "" : "; ").append(problem.what());
      }
    }
  }
  throw device_error(
      fmt::format("{}: {} was not found ({}); install the CUDA {} toolkit, run `pip install nvidia-{}{}`, or add its "
                  "folder to LD_LIBRARY_PATH",
                  gpu.id(), facts.title, reasons, newest, facts.file, newest == 12 ? "-cu12" : ""));
}

/// The libraries' handles and plans serve one thread at a time, so one lock covers both preparing and queueing.
class nvidia_libraries final : public libraries::provider {
public:
  bool opens(runtime::device& on, libraries::family needed) override {
    const std::scoped_lock lock{mutex_};
    static_cast<void>(math_library::get(needed, on));
    return true;
  }

  void require(runtime::device& on, libraries::factorisation needed) override {
    const std::scoped_lock lock{mutex_};
    const math_library& solver = math_library::get(libraries::family::solver, on);
    if (needed != libraries::factorisation::eigen) return;
    solver.require("Xgeev",
                   "eig and eigvals need that of CUDA 12.6.2 or later. Run `pip install --upgrade "
                   "nvidia-cusolver-cu12`, use eigh for a Hermitian matrix, or compute on the cpu device");
  }

  ir::prepared_routine prepare(runtime::device& on, const libraries::product& problem) override {
    return under_lock(prepare_product, on, problem);
  }
  ir::prepared_routine prepare(runtime::device& on, const libraries::factorisation_problem& problem) override {
    return under_lock(prepare_factorisation, on, problem);
  }
  ir::prepared_routine prepare(runtime::device& on, const libraries::fourier_problem& problem) override {
    return under_lock(prepare_transform, on, problem);
  }

private:
  template <class Prepare, class Problem>
  ir::prepared_routine under_lock(Prepare make, runtime::device& on, const Problem& problem) {
    const std::scoped_lock preparing{mutex_};
    ir::prepared_routine made = make(on, problem);
    return {made.scratch_bytes, [this, run = std::move(made.run)](const ir::routine_arguments& at) {
              const std::scoped_lock queueing{mutex_};
              run(at);
            }};
  }

  std::mutex mutex_;
};

}  // namespace

libraries::provider* library_provider(runtime::device& gpu) {
  return gpu.description().api == "cuda" ? &os::immortal<nvidia_libraries>() : nullptr;
}

void math_function::fail(int code) const {
  if (code == out_of_memory_) throw out_of_memory(fmt::format("cuda: {} ran out of memory; free some arrays", name_));
  throw device_error(fmt::format("cuda: {} failed with status {}", name_, code));
}

math_library& math_library::get(name which, runtime::device& gpu) {
  auto& opened = os::immortal<std::map<std::pair<name, int>, math_library>>();
  const std::pair key{which, newest_release(gpu)};
  if (const auto known = opened.find(key); known != opened.end()) return known->second;
  return opened.emplace(key, math_library{which, open(facts_of(which), gpu)}).first->second;
}

void math_library::require(const std::string& function, std::string_view remedy) const {
  const std::string full_name = facts_of(which_).prefix + function;
  if (opened_.has(full_name.c_str())) return;
  throw device_error(
      fmt::format("cuda: this {} ({}) has no {}; {}", facts_of(which_).title, opened_.path(), full_name, remedy));
}

math_function math_library::operator[](const std::string& function) const {
  std::string full_name = facts_of(which_).prefix + function;
  void (*address)() = nullptr;
  opened_.bind(address, full_name.c_str());
  return {address, std::move(full_name), facts_of(which_).out_of_memory};
}

void* math_library::handle(runtime::device& gpu) {
  if (const auto known = handles_.find(&gpu); known != handles_.end()) return known->second;
  const std::string suffix = facts_of(which_).suffix;
  void* made = nullptr;
  (*this)["Create" + suffix](&made);
  (*this)["SetStream" + suffix](made, gpu.default_stream().native_handle());
  return handles_[&gpu] = made;
}

}  // namespace lockstep::cuda
