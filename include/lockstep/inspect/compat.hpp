// Whether a file's GPU code will load on a GPU and a driver that need not be here.
#pragma once

#include <lockstep/inspect/code_file.hpp>
#include <lockstep/inspect/gpus.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inspect {

namespace compat {
struct survey;
}

/// From the best to the worst.
enum class outcome : std::uint8_t { runs, runs_after_jit, unknown, will_not_run };

/// "runs after JIT"
[[nodiscard]] std::string_view to_string(outcome result);

/// An error of CUDA, as the user would see it.
struct cuda_error {
  int code = 0;           ///< 209; 0 is none
  std::string_view name;  ///< "cudaErrorNoKernelImageForDevice"
  std::string_view text;  ///< "no kernel image is available for execution on the device"
};

/// Something that stops the code from running, or that may.
struct obstacle {
  std::string reason;
  cuda_error error;  ///< none where the outcome is unknown
  std::string remedy;
};

struct verdict {
  outcome result = outcome::unknown;
  std::string reason;               ///< one clause: the code that is loaded, or the first obstacle
  std::vector<obstacle> obstacles;  ///< in the order in which a user would meet them
  int oldest_driver = 0;            ///< the first branch that would do; 0 if none would, or that is not known
  std::size_t unfit_fatbins = 0;    ///< those that hold functions, and no code for this GPU
  std::vector<std::string> unfit;   ///< a function of each of the first few of them, demangled
  std::vector<std::string> notes;
};

/// The branch that "535", "535.104.05", "r535" or the CUDA version "12.2" means. Throws `value_error`.
[[nodiscard]] int parse_driver(std::string_view name);

class compatibility {
public:
  /// Looks into the smaller modules. Throws `value_error` if one is damaged, or if the file holds no CUDA code.
  explicit compatibility(code_file file);

  /// The release of CUDA that built the file, or none.
  [[nodiscard]] version built_with() const;

  /// For a compute capability, such as 90, and a driver's branch. Without a driver, a fitting one is assumed.
  [[nodiscard]] verdict on(int capability, int driver = 0) const;

private:
  std::shared_ptr<const compat::survey> survey_;
};

}  // namespace lockstep::inspect
