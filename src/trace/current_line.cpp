#include "trace/current_line.hpp"

#include <lockstep/detail/source_lines.hpp>
#include <lockstep/profile.hpp>

#include "ir/graph/source_lines.hpp"

namespace lockstep {
namespace {

using source_hook = detail::source_position (*)() noexcept;
constinit source_hook find_position = nullptr;

}  // namespace

void detail::set_source_hook(source_hook find) { find_position = find; }

[[gnu::noinline]] ir::source_line arrays::ask_for_current_line() {
  if (find_position == nullptr || !(runtime::dumping("plan") || runtime::dumping("ir") || get_profile())) return 0;
  const detail::source_position position = find_position();
  return position.file.empty() ? 0 : ir::intern_line(position.file, position.line);
}

}  // namespace lockstep
