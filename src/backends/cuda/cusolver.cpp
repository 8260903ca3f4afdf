// Factorisations through cuSOLVER: one call for a stack of small matrices where it or cuBLAS has one, and otherwise a
// call for each matrix.
#include "backends/cuda/math_library.hpp"
#include "backends/math_libraries.hpp"
#include "runtime/counters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace lockstep::cuda {
namespace {

using libraries::factorisation;
using libraries::factorisation_problem;
using libraries::matrix_places;

constexpr int lower = 0, not_transposed = 0;  // cublasFillMode_t and cublasOperation_t
constexpr void* none = nullptr;

constexpr std::string_view list_kernel_text = R"(
struct parameters { char **lists, *first, *second; long long first_bytes, second_bytes, count; };

extern "C" __global__ void list(const parameters p) {
  const long long matrix = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (matrix >= p.count) return;
  p.lists[matrix] = p.first + matrix * p.first_bytes;
  p.lists[p.count + matrix] = p.second + matrix * p.second_bytes;
}
)";

/// The stack that the Jacobi SVD leaves has all of U, and V in place of its adjoint. Expects the type T, and PARTS.
constexpr std::string_view svd_kernel_text = R"(
struct parameters { const T *all_u, *v; T *u, *vh; long long count, m, n, columns; };

extern "C" __global__ void arrange(const parameters p) {
  const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x, size = p.m * p.columns;
  const long long part = thread % PARTS, at = thread / PARTS % size, matrix = thread / PARTS / size;
  if (matrix >= p.count) return;
  p.u[thread] = p.all_u[(matrix * p.m * p.m + at) * PARTS + part];
  if (at >= p.n * p.n) return;
  const T value = p.v[((matrix * p.n + at % p.n) * p.n + at / p.n) * PARTS + part];
  p.vh[(matrix * p.n * p.n + at) * PARTS + part] = part == 0 ? value : -value;
}
)";

std::size_t rounded(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

/// Makes the `run` of one problem. Needs a `context::scope`, and so does that `run`.
class fitter {
public:
  fitter(runtime::device& on, const factorisation_problem& problem)
      : on_(&on),
        problem_(problem),
        solver_(&math_library::get(math_library::name::solver, on)),
        m_(static_cast<int>(problem.m)),
        n_(static_cast<int>(problem.n)),
        vectors_(static_cast<int>(problem.vectors)),
        count_(static_cast<int>(problem.count)) {
    if (std::max(problem.m, problem.n) > INT32_MAX) {
      throw value_error(fmt::format("{}: cuSOLVER counts in 32 bits, too few for a matrix of {} by {}; work on parts",
                                    on.id(), problem.m, problem.n));
    }
  }

  [[nodiscard]] ir::prepared_routine fit() const {
    const bool stack = count_ > 1 && m_ <= 256, tiny_stack = count_ > 1 && m_ <= 32;
    switch (problem_.what) {
      case factorisation::lu: return stack ? stacked_lu() : lu();
      case factorisation::lu_solve: return stack ? stacked_lu_solve() : lu_solve();
      case factorisation::cholesky: return stack ? stacked_cholesky() : cholesky();
      case factorisation::qr: return qr();
      case factorisation::form_q: return form_q();
      case factorisation::hermitian_eigen: return tiny_stack ? stacked_hermitian_eigen() : hermitian_eigen();
      case factorisation::svd: return tiny_stack ? stacked_svd() : svd();
      default: return eigen();
    }
  }

private:
  /// A function of this element type, with the library's handle as its first argument.
  struct bound {
    math_function function;
    void* handle;

    template <class... Arguments>
    void operator()(Arguments... arguments) const {
      function(handle, arguments...);
    }
  };

  [[nodiscard]] bound typed(const std::string& name, math_library* from = nullptr) const {
    math_library& library = from != nullptr ? *from : *solver_;
    return {library[static_cast<char>(std::toupper(libraries::letter_of(problem_.type))) + name], library.handle(*on_)};
  }
  [[nodiscard]] bound own(const char* suffix = "") const { return typed(problem_.lapack_name() + suffix); }
  [[nodiscard]] bound from_blas() const {
    return typed(problem_.lapack_name() + "Batched", &math_library::get(math_library::name::blas, *on_));
  }
  [[nodiscard]] std::size_t bytes_of(std::int64_t elements) const {
    return rounded(static_cast<std::size_t>(elements) * itemsize(problem_.type));
  }

  template <class... Arguments>
  [[nodiscard]] int work_length(Arguments... arguments) const {
    int length = 0;
    own("_bufferSize")(arguments..., &length);
    return length;
  }

  /// `call` gets the places of a matrix, the work array, and room for a status that nobody reads.
  template <class Call>
  [[nodiscard]] ir::prepared_routine for_each_matrix(std::size_t work_bytes, Call call) const {
    return {work_bytes + 256, [=, problem = problem_](const ir::routine_arguments& at) {
              for (std::int64_t i = 0; i < problem.count; ++i)
                call(matrix_places{at}.of_matrix(i, problem), at.scratch + 256, at.scratch);
            }};
  }

  /// Calls `call` with lists on the device of the addresses of each matrix of result 0, and of operand 1.
  template <class Call>
  [[nodiscard]] ir::prepared_routine with_lists(Call call) const {
    void* const fill = on_->compile(std::string{list_kernel_text}, math_mode::strict)->function("list");
    return {2 * sizeof(void*) * count_, [=, problem = problem_, on = on_](const ir::routine_arguments& at) {
              const struct {
                std::byte *lists, *first, *second;
                std::int64_t first_bytes, second_bytes, count;
              } given{at.scratch,
                      at.results[0],
                      matrix_places{at}.operands[1],
                      problem.result_bytes[0],
                      problem.operand_bytes[1],
                      problem.count};
              on->default_stream().launch(fill, (problem.count + 255) / 256, 256, std::as_bytes(std::span{&given, 1}));
              call(at, at.scratch, at.scratch + problem.count * sizeof(void*));
            }};
  }

  /// The default settings of the functions that take any.
  [[nodiscard]] void* settings(const std::string& name) const {
    void*& made = os::immortal<std::map<std::string, void*>>()[name + on_->id()];
    if (made == nullptr) (*solver_)["Create" + name](&made);
    return made;
  }

  [[nodiscard]] ir::prepared_routine lu() const {
    return for_each_matrix(bytes_of(work_length(n_, n_, none, n_)),
                           [call = own(), n = n_](const matrix_places& at, void* work, void*) {
                             call(n, n, at.results[0], n, work, at.results[1], at.results[2]);
                           });
  }

  [[nodiscard]] ir::prepared_routine stacked_lu() const {
    return with_lists([call = from_blas(), n = n_, count = count_](const ir::routine_arguments& at, void* list, void*) {
      call(n, list, n, at.results[1], at.results[2], count);
    });
  }

  [[nodiscard]] ir::prepared_routine lu_solve() const {
    return for_each_matrix(0, [call = own(), m = m_, n = n_](const matrix_places& at, void*, void* status) {
      call(not_transposed, m, n, at.operands[1], m, at.operands[2], at.results[0], m, status);
    });
  }

  [[nodiscard]] ir::prepared_routine stacked_lu_solve() const {
    return with_lists([call = from_blas(), m = m_, n = n_, count = count_](const ir::routine_arguments& at, void* sides,
                                                                           void* factors) {
      int status = 0;
      call(not_transposed, m, n, factors, m, at.operands[2], sides, m, &status, count);
    });
  }

  [[nodiscard]] ir::prepared_routine cholesky() const {
    const int length = work_length(lower, n_, none, n_);
    return for_each_matrix(bytes_of(length),
                           [length, call = own(), n = n_](const matrix_places& at, void* work, void*) {
                             call(lower, n, at.results[0], n, work, length, at.results[1]);
                           });
  }

  [[nodiscard]] ir::prepared_routine stacked_cholesky() const {
    return with_lists(
        [call = own("Batched"), n = n_, count = count_](const ir::routine_arguments& at, void* list, void*) {
          call(lower, n, list, n, at.results[1], count);
        });
  }

  [[nodiscard]] ir::prepared_routine qr() const {
    const int length = work_length(m_, n_, none, m_);
    return for_each_matrix(bytes_of(length),
                           [length, call = own(), m = m_, n = n_](const matrix_places& at, void* work, void* status) {
                             call(m, n, at.results[0], m, at.results[1], work, length, status);
                           });
  }

  [[nodiscard]] ir::prepared_routine form_q() const {
    const int length = work_length(m_, n_, vectors_, none, m_, none);
    return for_each_matrix(bytes_of(length), [length, call = own(), m = m_, n = n_, k = vectors_](
                                                 const matrix_places& at, void* work, void* status) {
      call(m, n, k, at.results[0], m, at.operands[1], work, length, status);
    });
  }

  [[nodiscard]] ir::prepared_routine hermitian_eigen() const {
    const int job = vectors_ > 0 ? 1 : 0, length = work_length(job, lower, n_, none, n_, none);
    return for_each_matrix(bytes_of(length),
                           [job, length, call = own(), n = n_](const matrix_places& at, void* work, void*) {
                             call(job, lower, n, at.results[0], n, at.results[1], work, length, at.results[2]);
                           });
  }

  [[nodiscard]] ir::prepared_routine stacked_hermitian_eigen() const {
    const std::string name = ir::is_complex(problem_.type) ? "heevjBatched" : "syevjBatched";
    const int job = vectors_ > 0 ? 1 : 0;
    void* const jacobi = settings("SyevjInfo");
    int length = 0;
    typed(name + "_bufferSize")(job, lower, n_, none, n_, none, &length, jacobi, count_);
    return {bytes_of(length + 1), [=, call = typed(name), n = n_, count = count_](const ir::routine_arguments& at) {
              call(job, lower, n, at.results[0], n, at.results[1], at.scratch, length, at.results[2], jacobi, count);
            }};
  }

  [[nodiscard]] ir::prepared_routine svd() const {
    const signed char job = vectors_ == 0 ? 'N' : vectors_ == n_ ? 'S' : 'A';
    int length = 0;
    typed("gesvd_bufferSize")(m_, n_, &length);
    return for_each_matrix(bytes_of(length), [job, length, call = typed("gesvd"), m = m_, n = n_](
                                                 const matrix_places& at, void* work, void*) {
      call(job, job, m, n, at.results[0], m, at.results[1], at.results[3], m, at.results[4], n, work, length, none,
           at.results[2]);
    });
  }

  [[nodiscard]] ir::prepared_routine stacked_svd() const {
    const int job = vectors_ > 0 ? 1 : 0, parts = ir::part_count(problem_.type);
    void* const jacobi = settings("GesvdjInfo");
    int length = 0;
    typed("gesvdjBatched_bufferSize")(job, m_, n_, none, m_, none, none, m_, none, n_, &length, jacobi, count_);
    const std::size_t u_at = bytes_of(length + 1), v_at = u_at + bytes_of(problem_.count * m_ * m_);
    const std::string source =
        fmt::format("typedef {} T;\nconstexpr int PARTS = {};\n{}",
                    ir::part_type(problem_.type) == float32 ? "float" : "double", parts, svd_kernel_text);
    void* const arrange = job == 0 ? nullptr : on_->compile(source, math_mode::strict)->function("arrange");
    return {v_at + bytes_of(problem_.count * n_ * n_), [=, call = typed("gesvdjBatched"), p = problem_, m = m_, n = n_,
                                                        count = count_, on = on_](const ir::routine_arguments& at) {
              call(job, m, n, at.results[0], m, at.results[1], at.scratch + u_at, m, at.scratch + v_at, n, at.scratch,
                   length, at.results[2], jacobi, count);
              if (job == 0) return;
              const struct {
                std::byte *all_u, *v, *u, *vh;
                std::int64_t count, m, n, columns;
              } given{at.scratch + u_at, at.scratch + v_at, at.results[3], at.results[4], p.count, p.m, p.n, p.vectors};
              on->default_stream().launch(arrange, (p.count * p.m * p.vectors * parts + 255) / 256, 256,
                                          std::as_bytes(std::span{&given, 1}));
            }};
  }

  /// Since CUDA 12.6.2. Part of its work is done on the host, so it waits.
  [[nodiscard]] ir::prepared_routine eigen() const {
    // cudaDataType
    const int precision = ir::part_type(problem_.type) == float64 ? 1 : 0, complex = precision + 4;
    const int type = ir::is_complex(problem_.type) ? complex : precision, job = vectors_ > 0 ? 1 : 0;
    const auto with_matrix = [=, handle = solver_->handle(*on_), defaults = settings("Params"), n = problem_.n](
                                 const math_function& function, void* a, void* values, void* vectors, auto... rest) {
      function(handle, defaults, 0, job, n, type, a, n, complex, values, type, none, n, type, vectors, n, type,
               rest...);
    };
    std::size_t on_device = 0, on_host = 0;
    with_matrix((*solver_)["Xgeev_bufferSize"], none, none, none, &on_device, &on_host);
    return for_each_matrix(
        on_device, [=, function = (*solver_)["Xgeev"], gpu = &context_of(*on_),
                    stream = on_->default_stream().native_handle()](const matrix_places& at, void* work, void*) {
          std::vector<std::byte> host_work(on_host);
          with_matrix(function, at.results[0], at.results[1], at.results[3], work, on_device, host_work.data(), on_host,
                      at.results[2]);
          gpu->check(gpu->api.stream_synchronize(stream), "find eigenvalues");
        });
  }

  runtime::device* on_;
  factorisation_problem problem_;
  math_library* solver_;
  int m_, n_, vectors_, count_;
};

/// The matrices for one call of a library. It counts their elements and its workspace in 32 bits, and Jacobi's method
/// takes a thousand elements of workspace or more for each matrix, however small.
std::int64_t most_matrices(const factorisation_problem& problem, bool watchdog) {
  const bool iterates = libraries::is_iterative(problem.what);
  const std::int64_t side = iterates ? std::max<std::int64_t>(problem.m, 32) : problem.m;
  const double elements = static_cast<double>(side) * static_cast<double>(std::max(side, problem.n));
  double most = (iterates ? 0x1p27 : 0x1p30) / elements;
  // A tenth of a second or so, on the slowest GPUs in float64.
  if (watchdog) most = std::min(most, (iterates ? 1e8 : 2e9) / elements / static_cast<double>(problem.m));
  return std::max<std::int64_t>(static_cast<std::int64_t>(most), 2);
}

}  // namespace

ir::prepared_routine prepare_factorisation(runtime::device& on, const factorisation_problem& problem) {
  context& gpu = context_of(on);
  const context::scope preparing{gpu};
  const auto fit = [&](std::int64_t count) {
    factorisation_problem part = problem;
    part.count = count;
    return fitter{on, part}.fit();
  };
  const std::int64_t parts = (problem.count - 1) / most_matrices(problem, on.target().watchdog) + 1;
  const std::int64_t size = (problem.count - 1) / parts + 1, last_size = (problem.count - 1) % size + 1;
  const ir::prepared_routine usual = fit(size), last = last_size == size ? usual : fit(last_size);
  return {std::max(usual.scratch_bytes, last.scratch_bytes), [=, &gpu](const ir::routine_arguments& at) {
            const context::scope scope{gpu};
            for (std::int64_t first = 0; first < problem.count; first += size) {
              const matrix_places own = matrix_places{at}.of_matrix(first, problem);
              (first + size < problem.count ? usual : last).run({own.operands, own.results, at.scratch});
              runtime::count(runtime::counter::launches);
            }
          }};
}

}  // namespace lockstep::cuda
