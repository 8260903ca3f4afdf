#include <lockstep/compile.hpp>
#include <lockstep/detail/generated_kernel.hpp>
#include <lockstep/error.hpp>

#include "os/fork.hpp"
#include "runtime/counters.hpp"
#include "runtime/kernel.hpp"
#include "runtime/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace lockstep::runtime {
namespace {

/// One kernel for each text and mode, however often it is compiled.
struct known_kernels {
  os::process_mutex mutex;
  std::map<std::pair<std::string, math_mode>, kernel> by_source;
};

/// On a CPU, dividing an integer by zero would end the process. So the compiler tests each divisor, and calls this.
constexpr std::string_view on_zero_divisor = R"(#ifndef LS_DETAIL_GPU_TEXT
extern "C" [[gnu::visibility("hidden")]] void __ubsan_handle_divrem_overflow_abort(void* place, void*, void*) {
  lockstep::detail::send_failure(*static_cast<lockstep::detail::call_site*>(place),
                                 "an integer is divided by zero; test the divisor first");
}
#endif)";

/// Blanks the includes of what the text has already, so that a file can be both built and compiled at run time.
std::string without_known_includes(std::string_view source) {
  std::string kept;
  while (!source.empty()) {
    const std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(source.size(), line.size() + 1));
    std::string squeezed{line};
    std::erase_if(squeezed, [](char c) { return c == ' ' || c == '\t'; });
    const auto includes = [&](std::string_view header) {
      return squeezed.starts_with(fmt::format("#include<{}", header));
    };
    if (!includes("lockstep/") && !includes("cstdint>") && !includes("cstddef>")) kept += line;
    kept += '\n';
  }
  return kept;
}

const kernel& prepared(lockstep::device first_on, const kernel& wanted) {
  auto& known = os::immortal<known_kernels>();
  std::unique_lock lock{known.mutex};
  const auto [at, is_new] = known.by_source.try_emplace({wanted.source, wanted.mode}, wanted);
  lock.unlock();
  state_of(first_on).prepare(at->second);
  if (!is_new) count(counter::memory_cache_hits);
  return at->second;
}

}  // namespace

std::string kernel_source(std::string_view text, std::string_view name, std::size_t parameters,
                          unsigned long long fingerprint) {
  std::vector<std::string> declared, passed;
  for (std::size_t index = 0; index < parameters; ++index) {
    declared.push_back(
        fmt::format("lockstep::detail::parameter_at<{0}, lockstep_signature>::type lockstep_{0}", index));
    passed.push_back(fmt::format("lockstep_{}", index));
  }
  // In a namespace, a function may be called `all` or `norm` though CUDA has one of that name. Unless the
  // names are hidden, the loader gives two texts' functions of one name the same shared variables.
  return fmt::format(R"({on_zero_divisor}
inline namespace lockstep_text {{
#ifndef LS_DETAIL_GPU_TEXT
#pragma GCC visibility push(hidden)
#endif
#line 1 "source"
{text}
#line 1 "ls::compile"
using lockstep_signature = decltype(lockstep::detail::signature_of(&{name}));
static_assert({fingerprint}ULL == 0 || lockstep::detail::fingerprint_of(lockstep_signature{{}}) == {fingerprint}ULL,
              "ls::compile: the function must return void, and have the parameters of the signature that was given");
#ifdef LS_DETAIL_GPU_TEXT
extern "C" __global__ void {entry}({declared}) {{ {name}({passed}); }}
#else
#pragma GCC visibility pop
extern "C" void {entry}(lockstep::detail::cpu_block& block, const lockstep::detail::thread_range& range) {{
  lockstep::detail::cpu_entry_of<&{name}>(lockstep_signature{{}})(block, range);
}}
#endif
}}
)",
                     fmt::arg("on_zero_divisor", on_zero_divisor), fmt::arg("text", without_known_includes(text)),
                     fmt::arg("name", name), fmt::arg("fingerprint", fingerprint), fmt::arg("entry", entry_symbol),
                     fmt::arg("declared", fmt::format("{}", fmt::join(declared, ", "))),
                     fmt::arg("passed", fmt::format("{}", fmt::join(passed, ", "))));
}

}  // namespace lockstep::runtime

namespace lockstep {

const runtime::kernel& detail::compile_kernel(device first_on, std::string_view source, std::string_view name,
                                              std::initializer_list<parameter_form> parameters,
                                              unsigned long long fingerprint) {
  if (name.empty())
    throw value_error("ls::compile: the name is empty; give the name of the kernel's function in the source");
  return runtime::prepared(first_on, {.name = std::string{name},
                                      .parameters = parameters,
                                      .source = runtime::kernel_source(source, name, parameters.size(), fingerprint),
                                      .mode = get_math_mode()});
}

const runtime::kernel& detail::compile_generated(device first_on, const generated_kernel& text,
                                                 std::span<const parameter_form> parameters) {
  return runtime::prepared(first_on,
                           {.name = std::string{text.name},
                            .parameters = {parameters.begin(), parameters.end()},
                            .source = runtime::kernel_source(text.source, text.function, parameters.size(), 0),
                            .mode = get_math_mode()});
}

}  // namespace lockstep
