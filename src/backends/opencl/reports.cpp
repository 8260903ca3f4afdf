#include "backends/opencl/reports.hpp"

#include <lockstep/error.hpp>

#include "ir/ops/ops.hpp"

#include <fmt/core.h>

#include <vector>

namespace lockstep::opencl {
namespace {

/// A hash table by the cell's address. A further entry at its end says whether there is any, and any was lost.
constexpr size_t slots = 1 << 16;

struct entry {
  number key, lost;
  std::uint64_t cell;
  std::int64_t witness;
};

constexpr size_t table_bytes = (slots + 1) * sizeof(entry);

}  // namespace

std::string report_source() {
  return fmt::format(R"(
typedef struct {{ uint key, lost; ulong cell; long witness; }} ls_entry;
static __attribute__((noinline)) void ls_report(volatile global ls_entry* table, long witness, ulong cell) {{
  const uint key = (uint)(cell >> 3) | 1;
  table[{0}].key = 1;
  for (uint probe = 0; probe < {0}; ++probe) {{
    volatile global ls_entry* const at = table + (key / 2 + probe) % {0};
    const uint found = at->key != 0 ? at->key : atomic_cmpxchg(&at->key, 0, key);
    if (found == 0) at->cell = cell, at->witness = witness;
    if (found == 0 || found == key || table[{0}].lost) return;
  }}
  table[{0}].lost = 1;
}}
#define LS_REPORT(buffer, witness, cell) ls_report((global ls_entry*)(buffer), witness, cell)
)",
                     slots);
}

report_table::report_table(context& owner, handle queue)
    : owner_(&owner), queue_(queue), buffer_(owner.make_buffer(table_bytes)) {
  owner.check(clear(), "fill");
}

status report_table::clear() const {
  constexpr number zero = 0;
  return cl().fill(queue_, buffer(), &zero, sizeof zero, 0, table_bytes, 0, nullptr, nullptr);
}

handle report_table::look(number* any) const {
  handle done = nullptr;
  owner_->check(cl().read(queue_, buffer(), 0, slots * sizeof(entry), sizeof *any, any, 0, nullptr, &done), "copy");
  return done;
}

void report_table::deliver() noexcept {
  std::vector<entry> table(slots + 1);
  const std::scoped_lock lock{mutex};
  if (cl().read(queue_, buffer(), 1, 0, table_bytes, table.data(), 0, nullptr, nullptr) != success ||
      table.back().lost != 0)
    lost_ = true;
  for (const entry& each : table)
    if (auto* const cell = reinterpret_cast<ir::fault_cell*>(each.cell); cell != nullptr && cell->failed == 0)
      *cell = {1, each.witness};
  // Last, since another thread whose look finds the table empty goes on to read its cells.
  if (clear() != success) lost_ = true;
}

void report_table::throw_if_lost() {
  if (lost_.exchange(false))
    throw device_error(
        fmt::format("{}: more than {} operations failed a check, such as that of an index, so not all of their results "
                    "are marked; read a result after fewer steps to see the first",
                    owner_->id(), slots));
}

}  // namespace lockstep::opencl
