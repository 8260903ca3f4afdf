// The PTX reader and all that follows it, for libFuzzer. docs/inspector.md says how to build it.
#include <lockstep/error.hpp>
#include <lockstep/inspect/diff.hpp>

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace lockstep::inspect;
  static const code_file other{std::string{"L: ld.global.f32 %f1, [%rd1]; add.f32 %f2, %f1, 1.5; @%p1 bra L;"},
                               "other"};
  try {
    const code_file file{std::string{bytes, size}, "input"};
    const explanation explained = explain(file);
    const difference found = diff(other, file);
    const bool is_shown = !to_text(explained).empty() && !to_html(explained).empty() && !to_text(found).empty() &&
                          !to_html(found).empty();
    if (!is_shown || !diff(file, file).is_same()) std::abort();
  } catch (const lockstep::value_error&) {
  }
  return 0;
}
