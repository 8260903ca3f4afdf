// Timing work that is lazy, asynchronous and compiled on first use.
#pragma once

#include <lockstep/device.hpp>

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace lockstep {

struct benchmark_options {
  int warmups = 2;       ///< runs that are not timed
  int runs = 0;          ///< 0: as many as fit into `seconds`, from 5 to 10,000
  double seconds = 0.5;  ///< with `runs` at 0, a fifth as long again goes to further warm-ups
};

struct benchmark_result {
  std::vector<double> seconds;       ///< of each run, until every device had finished
  std::vector<double> host_seconds;  ///< of each run, until the function returned
  double launches = 0;               ///< in a run, on average

  [[nodiscard]] double median() const;
  [[nodiscard]] double min() const;
  [[nodiscard]] double max() const;
};

/// "1.25 ms (1.21 ms to 1.40 ms in 400 runs); 2.10 us on the host, 1 launch a run"
[[nodiscard]] std::string to_string(const benchmark_result& result);

namespace detail {

class benchmarked {
public:
  virtual ~benchmarked() = default;
  virtual void run() = 0;
  virtual void wait() { synchronize(); }
  /// Lets go of the result, and says whether there was one.
  virtual bool drop() = 0;
};

template <class Work>
class benchmarked_call final : public benchmarked {
public:
  explicit benchmarked_call(Work& work) : work_(work) {}

  void run() override {
    if constexpr (std::is_void_v<result>) {
      work_();
    } else {
      kept_.emplace(work_());
      asm volatile("" : : "r"(&kept_) : "memory");  // nor may the C++ compiler drop it
    }
  }

  bool drop() override {
    kept_.reset();
    return !std::is_void_v<result>;
  }

private:
  using result = std::decay_t<std::invoke_result_t<Work&>>;

  Work& work_;
  std::optional<std::conditional_t<std::is_void_v<result>, bool, result>> kept_;
};

[[nodiscard]] benchmark_result benchmark(benchmarked& work, const benchmark_options& options);

}  // namespace detail

/// Calls `work()` many times, and waits for every device after each. What it returns is kept until then, so return the
/// arrays that it makes: one that nothing holds is never computed. Runs that compile a kernel do not count.
template <class Work>
[[nodiscard]] benchmark_result benchmark(Work&& work, const benchmark_options& options = {}) {
  detail::benchmarked_call call{work};
  return detail::benchmark(call, options);
}

}  // namespace lockstep
