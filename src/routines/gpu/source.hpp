// Compiles a portable source for a GPU, and launches its kernels.
#pragma once

#include "ir/kernel/program.hpp"
#include "routines/call_site.hpp"
#include "routines/portable.hpp"

#include <cstring>

namespace lockstep::routines::gpu {

/// Of every kernel's blocks.
inline constexpr int block_threads = 256;

/// The one argument of a source's kernels is a struct of 8-byte words, of which the addresses come first.
struct job_layout {
  std::size_t address_bytes, bytes;
};

class kernel {
public:
  kernel(runtime::stream& stream, void* function, std::size_t buffer_bytes)
      : stream_(&stream), function_(function), buffer_bytes_(buffer_bytes) {}

  template <class Job>
  void run_blocks(i64 blocks, const Job& job) const {
    std::byte argument[2 * sizeof job];
    std::memcpy(argument, &job, buffer_bytes_);
    std::memcpy(argument + buffer_bytes_, &job, sizeof job);
    stream_->launch(function_, blocks, block_threads, {argument, buffer_bytes_ + sizeof job});
  }
  template <class Job>
  void run_threads(i64 count, const Job& job) const {
    run_blocks(groups_of(block_threads, count), job);
  }

private:
  runtime::stream* stream_;
  void* function_;
  std::size_t buffer_bytes_;  ///< of the addresses that come before the job too; see runtime/buffer_arguments.hpp
};

struct compiled_source {
  runtime::stream* stream;
  std::shared_ptr<const runtime::module> module;
  std::size_t buffer_bytes;

  [[nodiscard]] kernel operator[](const char* name) const { return {*stream, module->function(name), buffer_bytes}; }
};

/// A function of `prim::parameter`s, whose results have one type. It becomes `void name(results*, parameters...)`.
struct generated_function {
  std::string name;
  std::vector<dtype> parameters;
  ir::program body;
};

/// Collects the definitions that a portable file leaves open.
class source {
public:
  /// For kernels that compute with elements of this type. Throws `device_error` if the device cannot.
  [[nodiscard]] static source computing(const call_site& site, dtype type);
  /// For kernels that only move them. Their parts are then unsigned integers.
  [[nodiscard]] static source moving(const call_site& site, dtype type);

  void define_as(std::string_view macro, std::string_view text);
  void define(std::string_view macro, i64 number = 1) { define_as(macro, std::to_string(number)); }
  void define_type(std::string_view name, dtype type);
  /// Defines `combine`, from the table of operations.
  void define_combiner(combiner how);
  /// Defines the functions of ir/ops/scaled_product.hpp.
  void define_scaled_product();

  /// `file` is spelled as in an #include.
  [[nodiscard]] compiled_source compile(std::string_view file, job_layout job, math_mode mode) const;

private:
  source(runtime::device& on, dtype part, int parts);

  runtime::device* device_;
  dtype part_;
  int parts_;
  std::string definitions_;
  std::vector<generated_function> functions_;
};

[[nodiscard]] inline bool has_shuffles(const runtime::device& on) { return on.target().warp_size > 0; }
/// Whether a block may declare this much shared memory.
[[nodiscard]] bool fits_shared_memory(const runtime::device& on, i64 bytes);
/// For a kernel whose threads loop over the items: enough blocks to fill the device, each with `least_for_block` or
/// more.
[[nodiscard]] i64 blocks_for(const runtime::device& on, i64 items, i64 least_for_block);

}  // namespace lockstep::routines::gpu
