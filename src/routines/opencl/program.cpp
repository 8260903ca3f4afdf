#include "routines/opencl/program.hpp"

#include "codegen/emit/emit.hpp"
#include "runtime/abilities.hpp"

#include <fmt/format.h>

namespace lockstep::opencl {

std::string definitions_for(const runtime::device& on, dtype type, math_mode mode) {
  const dtype part = ir::part_type(type);
  if (ir::is_float(part))
    runtime::require_abilities(part == float64 ? runtime::float64_arithmetic : runtime::float32_subnormals,
                               on.target().lacks, mode);
  return fmt::format(
      "typedef {0} Part; typedef {1} Bits;\n#define PARTS {2}\n#define AS_PART as_{0}\n#define AS_BITS as_{1}\n",
      compiler::type_name(part), compiler::type_name(ir::unsigned_type(ir::bytes_of(part))), ir::part_count(type));
}

routine_kernel::routine_kernel(runtime::device& on, std::string_view choices,
                               std::initializer_list<std::string_view> files, const char* name)
    : stream_(&on.default_stream()),
      function_(on.compile(fmt::format("{}{}{}\n{}{}", compiler::opencl_dialect.types, compiler::opencl_dialect.prelude,
                                       choices, sources::common, fmt::join(files, "")),
                           math_mode::strict)
                    ->function(name)) {}

void routine_kernel::run(std::int64_t threads, std::initializer_list<const void*> addresses,
                         std::initializer_list<std::int64_t> numbers) const {
  std::vector<std::int64_t> words;
  for (int turn = 0; turn < 2; ++turn)  // for the buffers, and then in the job
    for (const void* each : addresses) words.push_back(reinterpret_cast<std::int64_t>(each));
  words.insert(words.end(), numbers);
  stream_->launch(function_, (threads + group - 1) / group, group, std::as_bytes(std::span{words}));
}

}  // namespace lockstep::opencl
