#include "backends/cpu/openblas.hpp"

#include <lockstep/error.hpp>

#include "os/fork.hpp"
#include "os/library_search.hpp"
#include "runtime/backend.hpp"
#include "runtime/diagnostics.hpp"

#include <fmt/core.h>

#include <vector>

namespace lockstep::cpu {
namespace {

struct limits {
  os::process_mutex mutex;
  int living = 0, threads_before = 0;
};

bool is_openblas(const std::filesystem::path& file) {
  const std::string name = file.filename();
  return (name.starts_with("libopenblas") || name.starts_with("libscipy_openblas")) && name.find(".so") != name.npos;
}

std::vector<std::string> candidates() {
  std::vector<std::string> paths = os::loaded_libraries();
  std::erase_if(paths, [](const std::string& path) { return !is_openblas(path); });
  for (const std::filesystem::path& packages : os::own_package_folders())
    for (const char* wheel : {"numpy.libs", "scipy.libs", "scipy_openblas64/lib", "scipy_openblas32/lib"})
      for (const std::filesystem::path& file : os::entries_of(packages / wheel, "lib"))
        if (is_openblas(file)) paths.push_back(file);
  paths.insert(paths.end(), {"libopenblas.so.0", "libopenblasp.so.0"});
  return paths;
}

/// If there is no OpenBLAS, warns once.
bool has_blas() {
  static const bool found = [] {
    try {
      static_cast<void>(openblas::get());
      return true;
    } catch (const device_error& missing) {
      runtime::warn_once(std::string{"matmul uses the slower fixed-order kernel. "} + missing.what());
      return false;
    }
  }();
  return found;
}

class host_libraries final : public libraries::provider {
public:
  bool opens(runtime::device& on, libraries::family needed) override {
    const bool is_reference = on.target().model == runtime::execution_model::interpreted;
    return needed == libraries::family::blas && !is_reference && has_blas();
  }
  void require(runtime::device& /*on*/, libraries::factorisation /*needed*/) override {
    static_cast<void>(openblas::get());
  }
  ir::prepared_routine prepare(runtime::device& on, const libraries::product& problem) override {
    return prepare_product(on, problem);
  }
  ir::prepared_routine prepare(runtime::device& on, const libraries::factorisation_problem& problem) override {
    return prepare_factorisation(on, problem);
  }
  ir::prepared_routine prepare(runtime::device& /*on*/, const libraries::fourier_problem& /*problem*/) override {
    throw internal_error("a CPU uses no library for transforms");
  }
};

}  // namespace

libraries::provider* library_provider(runtime::device& /*host*/) { return &os::immortal<host_libraries>(); }

const openblas& openblas::get() {
  static const openblas* const library = new openblas;
  return *library;
}

openblas::openblas() {
  for (const std::string& path : candidates()) {
    if (!adopt(path)) continue;
    os::precede_other_fork_handlers();
    return;
  }
  throw device_error(
      "cpu: OpenBLAS was not found; install it (on Debian or Ubuntu: apt install libopenblas0; for Python, NumPy's "
      "wheel has it), or add the folder of libopenblas.so.0 to LD_LIBRARY_PATH");
}

bool openblas::adopt(const std::string& path) {
  opened_ = os::shared_library::try_open(path);
  if (!opened_) return false;
  for (const char* prefix : {"", "scipy_"}) {
    for (const char* suffix : {"", "64_"}) {
      prefix_ = prefix;
      suffix_ = suffix;
      get_threads_ = reinterpret_cast<int (*)()>(symbol("openblas_get_num_threads"));
      set_threads_ = reinterpret_cast<void (*)(int)>(symbol("openblas_set_num_threads"));
      const auto configuration = reinterpret_cast<const char* (*)()>(symbol("openblas_get_config"));
      if (get_threads_ == nullptr || set_threads_ == nullptr || configuration == nullptr) continue;
      // The suffix says nothing of the width: Debian's libopenblas64 has none.
      integer_bytes_ = std::string_view{configuration()}.find("USE64BITINT") != std::string_view::npos ? 8 : 4;
      return true;
    }
  }
  return false;
}

void* openblas::symbol(const std::string& name) const { return opened_->find((prefix_ + name + suffix_).c_str()); }

fortran_function openblas::function(const std::string& name) const {
  void* const address = symbol(name + "_");
  if (address == nullptr)
    throw device_error(fmt::format("cpu: this OpenBLAS has no function {}; install one that includes LAPACK", name));
  return fortran_function{address};
}

void openblas::require_fits(std::int64_t extent) const {
  if (integer_bytes() == 4 && extent > INT32_MAX) {
    throw value_error(fmt::format(
        "cpu: this OpenBLAS counts in 32 bits, and the matrices need a count of {}; work on smaller blocks", extent));
  }
}

openblas::thread_limit::thread_limit(const openblas& library, int threads) : library_(&library) {
  auto& state = os::immortal<limits>();
  const std::scoped_lock lock{state.mutex};
  const int now = library.get_threads_();
  if (state.living++ == 0) state.threads_before = now;
  if (threads < now) library.set_threads_(threads);
}

openblas::thread_limit::~thread_limit() {
  auto& state = os::immortal<limits>();
  const std::scoped_lock lock{state.mutex};
  if (--state.living == 0 && library_->get_threads_() != state.threads_before)
    library_->set_threads_(state.threads_before);
}

}  // namespace lockstep::cpu
