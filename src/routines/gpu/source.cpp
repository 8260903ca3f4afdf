#include "routines/gpu/source.hpp"

#include <lockstep/array/indexing.hpp>
#include <lockstep/error.hpp>

#include "codegen/emit/emit.hpp"
#include "ir/kernel/expand.hpp"
#include "ir/ops/meaning.hpp"
#include "ir/ops/scaled_product.hpp"
#include "routines/gpu/embedded.hpp"
#include "runtime/abilities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lockstep::routines::gpu {
namespace {

/// Joins embedded files, each after the files that it includes, and each once.
class file_joiner {
public:
  void add(std::string_view path) {
    const auto file = std::ranges::find(embedded_files, path, &embedded_file::path);
    if (file == embedded_files.end()) throw internal_error(fmt::format("the library holds no source {}", path));
    if (!added_.insert(file->path).second) return;

    // Includes come before all code.
    constexpr std::string_view directive = "#include \"";
    std::string_view rest = file->text;
    while (rest.find(directive) != rest.npos) {
      rest.remove_prefix(rest.find(directive) + directive.size());
      const std::size_t quote = rest.find('"');
      add(rest.substr(0, quote));
      rest.remove_prefix(quote + 1);
    }
    const auto line = 1 + std::ranges::count(file->text.substr(0, file->text.size() - rest.size()), '\n');
    text += fmt::format("#line {} \"{}\"\n{}", line, path, rest);
  }

  std::string text;

private:
  std::set<std::string_view> added_;
};

/// The dialect's type names and prelude, and then the functions.
std::string emitted(const std::vector<generated_function>& functions, const compiler::dialect& language,
                    math_mode mode) {
  ir::kernel_module module;
  for (const auto& [name, parameters, body] : functions) {
    ir::procedure_builder made{module, name, ir::linkage::inlined};
    const dtype result_type = body.code[body.results[0]].type;
    const ir::pointer results = made.pointer_parameter(result_type, "results", ir::memory_space::local);
    std::vector<ir::value> operands;
    for (const dtype each : parameters) operands.push_back(made.parameter(each, "x"));
    for (int k = 0; const ir::value each : ir::call_inline(body, operands)) results[k++] = each;
    made.finish();
  }
  return compiler::emit_source(module, language, mode);
}

/// Writes a `generated_function` in the kernel IR.
class function_writer {
public:
  ir::value parameter(dtype type) {
    parameters_.push_back(type);
    return ir::emit(ir::prim::parameter, type, {}, parameters_.size() - 1);
  }
  ir::element parameter(dtype part, int parts) {
    const ir::value real = parameter(part);
    return parts == 2 ? ir::element{real, parameter(part)} : real;
  }

  generated_function finish(std::string name, ir::element result) const {
    const ir::value parts[] = {result.re, result.im};
    return {std::move(name), parameters_, builder_.finish({parts, result.is_complex() ? 2U : 1U})};
  }

private:
  ir::builder builder_;
  std::vector<dtype> parameters_;
};

ir::op operation_of(combiner how) {
  switch (how) {
    case combiner::add: return ir::op::add;
    case combiner::multiply: return ir::op::multiply;
    case combiner::minimum: return ir::op::minimum;
    case combiner::maximum: return ir::op::maximum;
    case combiner::bitwise_and: return ir::op::bitwise_and;
    case combiner::bitwise_or: return ir::op::bitwise_or;
    case combiner::bitwise_xor: return ir::op::bitwise_xor;
    case combiner::assign: break;
  }
  throw internal_error("an assignment combines nothing");
}

/// For a dialect whose kernels take buffers: their parameters, and the job that they stand for.
std::string buffer_definitions(job_layout job) {
  const std::size_t words = job.bytes / sizeof(u64), addresses = job.address_bytes / sizeof(u64);
  std::string buffers, members;
  for (std::size_t k = 0; k < addresses; ++k) buffers += fmt::format(" BUFFER({}),", k);
  for (std::size_t k = 0; k < words; ++k)
    members += k < addresses ? fmt::format("ADDRESS({}), ", k) : fmt::format("given.of[{}], ", k);
  return fmt::format("typedef struct {{ u64 of[{}]; }} job_words;\n#define BUFFERS{}\n#define JOB {{{}}}\n", words,
                     buffers, members);
}

}  // namespace

source::source(runtime::device& on, dtype part, int parts) : device_(&on), part_(part), parts_(parts) {
  define("THREADS", block_threads);
  define("HAS_SHUFFLES", has_shuffles(on));
  define("HAS_WIDE_ATOMICS", (on.target().lacks & runtime::wide_atomics) == 0);
  define("PARTS", parts);
  define_type("Part", part);
  define_type("Bits", ir::unsigned_type(ir::bytes_of(part)));
}

source source::computing(const call_site& site, dtype type) {
  const dtype part = ir::part_type(type);
  if (ir::is_float(part))
    runtime::require_abilities(part == float64 ? runtime::float64_arithmetic : runtime::float32_subnormals,
                               site.device.target().lacks, site.mode);
  return {site.device, part, ir::part_count(type)};
}

source source::moving(const call_site& site, dtype type) {
  return {site.device, ir::unsigned_type(ir::bytes_of(ir::part_type(type))), ir::part_count(type)};
}

void source::define_as(std::string_view macro, std::string_view text) {
  definitions_ += fmt::format("#define {} {}\n", macro, text);
}

void source::define_type(std::string_view name, dtype type) {
  definitions_ += fmt::format("typedef {} {};\n", compiler::type_name(type), name);
}

void source::define_combiner(combiner how) {
  define("HAS_COMBINER");
  function_writer writer;
  const std::array operands{writer.parameter(part_, parts_), writer.parameter(part_, parts_)};
  functions_.push_back(writer.finish("combine_parts", ir::info(operation_of(how)).meaning(operands, part_)));
}

void source::define_scaled_product() {
  {
    function_writer writer;
    const ir::element product = writer.parameter(part_, parts_);
    functions_.push_back(writer.finish("test_range", ir::convert(int32, ir::is_in_range(product))));
  }
  {
    function_writer writer;
    const ir::element a = writer.parameter(part_, parts_), b = writer.parameter(part_, parts_);
    const auto [significand, scale] = ir::scaled_product(a, b, int32);
    functions_.push_back(writer.finish("product_significand", significand));
    functions_.push_back(writer.finish("product_scale", scale));
  }
  function_writer writer;
  const ir::element significand = writer.parameter(part_, parts_);
  functions_.push_back(writer.finish("unscale", ir::unscale(significand, writer.parameter(int64))));
}

compiled_source source::compile(std::string_view file, job_layout job, math_mode mode) const {
  const std::string_view dialect_name = device_->target().dialect;
  const compiler::dialect& language = compiler::find_dialect(dialect_name);
  file_joiner files;
  files.add(fmt::format("routines/gpu/dialects/{}.h", dialect_name));
  files.add(file);
  const std::string text = emitted(functions_, language, mode) + definitions_ +
                           (language.takes_buffers ? buffer_definitions(job) : "") + files.text;
  return {&device_->default_stream(), device_->compile(text, mode), language.takes_buffers ? job.address_bytes : 0};
}

bool fits_shared_memory(const runtime::device& on, i64 bytes) {
  constexpr i64 most_declared = 48 << 10, reserved_by_drivers = 1 << 10;
  const auto present = static_cast<i64>(on.description().properties.max_shared_bytes);
  return bytes <= std::min(most_declared, present - reserved_by_drivers);
}

i64 blocks_for(const runtime::device& on, i64 items, i64 least_for_block) {
  constexpr i64 resident_blocks = 8;
  // A block counts its items in 32 bits. Threads that cannot shuffle may take turns on a CPU, where they share the
  // cache lines of their items only if each has few.
  const i64 most_for_block = has_shuffles(on) ? i64{1} << 30 : 16 * least_for_block;
  return std::clamp<i64>(items / least_for_block, 1,
                         std::max(resident_blocks * on.target().workers, items / most_for_block));
}

}  // namespace lockstep::routines::gpu
