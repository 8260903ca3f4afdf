// Faults that only a device can find, such as an index out of range, on their way to whoever reads the result.
//
// Each check has a cell of host memory, which a kernel fills if the check fails. A flush with checks in it leaves an
// audit, and gives each result a verdict. Once the device is past that flush, the audit settles those verdicts. So
// nothing waits for a check, and the graph is walked only if one has failed. A fault that nobody has been told of by
// the end of the program is printed then. All of it needs the recorder's lock.
#pragma once

#include "exec/values.hpp"
#include "trace/primitives.hpp"
#include "trace/state.hpp"

#include <map>

namespace lockstep::arrays {

struct pending_check {
  std::shared_ptr<ir::fault_cell> cell;
  fault_factory fault;
  std::uint64_t written;  ///< the number of the storage that `check_write` guards; 0 for any other check
  std::uint64_t thread;   ///< the one that recorded it
  std::shared_ptr<const bool> waiver;

  /// A waived check still spoils its result, but is neither made for its own sake nor reported at exit.
  [[nodiscard]] bool is_waived() const { return waiver && *waiver; }
};

/// While it lives, this thread's new checks can be waived later, by setting the flag.
class waivable_checks {
public:
  explicit waivable_checks(std::shared_ptr<const bool> flag) : flag_(std::move(flag)) { current = this; }
  waivable_checks(const waivable_checks&) = delete;
  waivable_checks& operator=(const waivable_checks&) = delete;
  ~waivable_checks() { current = nullptr; }

  [[nodiscard]] static std::shared_ptr<const bool> flag() { return current != nullptr ? current->flag_ : nullptr; }

private:
  static inline constinit thread_local const waivable_checks* current = nullptr;
  std::shared_ptr<const bool> flag_;
};

/// By the number of the scalar that holds the cell's address.
using check_list = std::map<int, std::shared_ptr<const pending_check>>;

[[nodiscard]] std::shared_ptr<ir::fault_cell> make_fault_cell(runtime::device& on);
[[nodiscard]] std::shared_ptr<const pending_check> make_check(runtime::device& on, array_state* written,
                                                              fault_factory fault);

class audit {
public:
  /// Before the first `count` nodes are computed, which may overwrite the inputs.
  audit(runtime::device& on, const ir::graph& graph, int count, std::span<const ir::word> scalars,
        const compiler::values& inputs, const check_list& checks);
  /// Once their work is queued.
  void start(const compiler::values& results) &&;

  [[nodiscard]] bool is_due() const { return !done_ || done_->done(); }
  void wait() const;
  void settle() const;

private:
  using verdicts = std::vector<std::shared_ptr<runtime::verdict>>;

  runtime::device* device_;
  ir::graph graph_;  ///< empty if there is nothing to audit; its layouts may be gone
  int count_;
  std::vector<ir::word> scalars_;
  check_list checks_;
  verdicts inputs_, outputs_;
  std::shared_ptr<runtime::event> done_;  ///< if there are checks
};

/// Whether a check behind the memory's content has failed, or has yet to be made.
[[nodiscard]] bool is_in_doubt(const runtime::memory& content);

/// Waits for the checks that the device has yet to make, and settles their verdicts.
void settle_checks(runtime::device& on);

/// For `synchronize`. It stands for all of this thread's failed writes to that array, and takes the lock itself.
void throw_failed_write(runtime::device& on);

/// A preview does not count as the one read that a failed write spoils.
enum class reading : std::uint8_t { real, preview };

/// After a wait for the device: throws the fault behind the memory that was read for this array, or else a failed write
/// to the array that has since been overwritten. It takes the lock itself.
void throw_fault_of(array_state& array, const runtime::memory& read, reading how = reading::real);

}  // namespace lockstep::arrays
