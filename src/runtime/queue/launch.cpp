#include <lockstep/detail/launch.hpp>
#include <lockstep/error.hpp>

#include "runtime/diagnostics.hpp"
#include "runtime/kernel.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/profile/instrumentation.hpp"
#include "runtime/profile/instrumented_launch.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <atomic>

namespace lockstep::detail {
namespace {

using runtime::state_of;
using runtime::stream_of;

std::array<index_t, 3> axes_of(dim3 size) { return {size.x, size.y, size.z}; }
std::string text_of(dim3 size) { return fmt::format("({}, {}, {})", size.x, size.y, size.z); }
bool given(dim3 size) { return size.x != not_given; }

/// It depends on nothing but the request, so that a kernel's results are the same on every device. 256 threads fit
/// any GPU's registers, and fill it. Long rows suit a CPU's vectors and prefetcher.
dim3 block_for(dim3 threads) {
  constexpr index_t most = 256;
  if (threads.y <= 1 && threads.z <= 1) return most;
  constexpr index_t most_blocks = 65'535;  // along y and z
  const bool wide = threads.x >= 512 && threads.y <= most_blocks && threads.z <= most_blocks;
  index_t x = 4;
  if (threads.x > 4) x = 16;
  if (threads.x > 16) x = wide ? 128 : 32;
  if (threads.z <= 1) return {x, most / x, 1};
  if (threads.y <= 1) return {x, 1, most / x};
  return {x, most / x / 2, 2};
}

class shape_checker {
public:
  shape_checker(const runtime::kernel& code, const runtime::device_description& about) : code_(&code), about_(&about) {}

  [[noreturn]] void refuse(std::string_view why) const {
    throw value_error(fmt::format("queue.launch: kernel {}: {}", code_->name, why));
  }

  void check_block(dim3 block) const {
    const device_properties& limits = about_->properties;
    if (block.x < 1 || block.y < 1 || block.z < 1)
      refuse(fmt::format("a block of {} has no threads; each size must be at least 1", text_of(block)));
    if (static_cast<double>(block.x) * static_cast<double>(block.y) * static_cast<double>(block.z) >
        limits.max_block_threads) {
      refuse(fmt::format("a block of {} is past the limit of {} threads a block on {}; use more, smaller blocks",
                         text_of(block), limits.max_block_threads, about_->id));
    }
    check_axes("block", block, limits.max_block);

    const int warp = about_->is_accelerator ? limits.warp_size : get_cpu_warp_size();
    const index_t threads = block.x * block.y * block.z;
    static constinit std::atomic<bool> warned{false};
    if (threads % warp != 0 && !warned.exchange(true)) {
      runtime::warn_once(fmt::format(
          "kernel {}: a block of {} threads is no multiple of the warp's {}, which leaves lanes of a GPU idle",
          code_->name, threads, warp));
    }
  }

  void check_not_negative(std::string_view name, dim3 size) const {
    if (size.x < 0 || size.y < 0 || size.z < 0)
      refuse(fmt::format(".{} is {}, but no size can be negative", name, text_of(size)));
  }

  template <class Limit>
  void check_axes(std::string_view name, dim3 size, const std::array<Limit, 3>& limits) const {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (axes_of(size)[axis] <= limits[axis]) continue;
      const char letter = "xyz"[axis];
      const char* advice = axis == 0 ? "let each thread loop over several elements" : "put the longest axis along x";
      refuse(fmt::format("a {} of {} is past the limit of {} along {} on {}; {}", name, text_of(size), limits[axis],
                         letter, about_->id, advice));
    }
  }

  void check_shared(index_t bytes) const {
    if (bytes >= 0 && static_cast<std::size_t>(bytes) <= about_->properties.max_shared_bytes) return;
    refuse(fmt::format("{} bytes of shared memory are outside the limit of {} a block on {}; use smaller tiles", bytes,
                       about_->properties.max_shared_bytes, about_->id));
  }

private:
  const runtime::kernel* code_;
  const runtime::device_description* about_;
};

/// "... [with auto Kernel = add]" from GCC, "... [Kernel = &add]" from Clang.
std::string name_in(std::string_view spelling) {
  std::string name{spelling.substr(spelling.find("Kernel = ") + std::size("Kernel ="))};
  name.pop_back();
  if (name.starts_with('&')) name.erase(0, 1);
  // An unnamed namespace, as GCC, Clang and nvcc spell it.
  if (name.starts_with("{anonymous}") || name.starts_with("(anonymous") || name.starts_with("_GLOBAL__N_"))
    name.erase(0, name.find("::") + 2);
  return name;
}

}  // namespace

launch_context::launch_context(const queue& on, const runtime::kernel& code, const launch_config& config)
    : queue_(&on), code_(&code), grid_(config.grid), block_(config.block), shared_bytes_(config.shared_bytes.value) {
  const runtime::device_description& about = state_of(on.device()).description();
  const shape_checker checker{code, about};
  const bool is_complete = given(config.threads) ? !given(grid_) : given(grid_) && given(block_);
  if (!is_complete) checker.refuse("give either .grid and .block, or .threads with or without .block");
  if (!given(block_)) block_ = block_for(config.threads);
  checker.check_block(block_);
  if (given(config.threads)) {
    checker.check_not_negative("threads", config.threads);
    grid_ = {ceil_div(config.threads.x, block_.x), ceil_div(config.threads.y, block_.y),
             ceil_div(config.threads.z, block_.z)};
  }
  checker.check_not_negative("grid", grid_);
  checker.check_axes("grid", grid_, about.properties.max_grid);
  checker.check_shared(shared_bytes_);
}

void launch_context::require_device(device owner, const char* kind) const {
  if (owner == queue_->device()) return;
  throw value_error(
      fmt::format("queue.launch: kernel {}: {} of {} was passed to a queue of {}; copy it to that device first",
                  code_->name, kind, owner.id(), queue_->device().id()));
}

void launch_context::use(const region& part, bool writes) {
  if (!part.owner) return;  // it was moved from
  require_device(part.owner->home().device(), "a buffer");
  in_default_order_ |= part.owner->shared_with_arrays();
  part.owner->begin_use(stream_of(*queue_), part, writes, "queue.launch");
}

void launch_context::use_in_default_order(device owner, std::shared_ptr<runtime::memory> memory) {
  require_device(owner, "an array");
  in_default_order_ = true;
  kept_.push_back(std::move(memory));
}

void launch_context::submit(void** arguments) {
  const runtime::kernel_launch launch{
      .code = code_,
      .grid = axes_of(grid_),
      .block = {static_cast<int>(block_.x), static_cast<int>(block_.y), static_cast<int>(block_.z)},
      .shared_bytes = static_cast<std::size_t>(shared_bytes_),
      .arguments = arguments};
  if (launch.blocks() == 0) return;
  runtime::device& target = state_of(queue_->device());
  runtime::stream& stream = *stream_of(*queue_);
  if (in_default_order_) runtime::follow_default_stream(target, stream);
  if (runtime::maybe_instrumented()) [[unlikely]] {
    runtime::launch_instrumented(target, stream, launch);
  } else {
    stream.launch_kernel(launch);
  }
  if (in_default_order_) runtime::precede_default_stream(target, stream);
}

const runtime::kernel& make_kernel(const char* spelling, std::initializer_list<parameter_form> parameters,
                                   cpu_entry cpu, gpu_api built_for, gpu_resolver gpu) {
  return *new runtime::kernel{.name = name_in(spelling),
                              .parameters = parameters,
                              .cpu = cpu,
                              .built_for = built_for,
                              .gpu = gpu,
                              .source = {}};
}

kernel_notice::kernel_notice(gpu_api built_for) noexcept { runtime::note_kernel(built_for); }

}  // namespace lockstep::detail
