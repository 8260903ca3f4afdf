// The operations that one thread has recorded for one device, and the decision when to compute them.
#pragma once

#include "exec/run_ahead.hpp"
#include "trace/scope.hpp"
#include "trace/unread_outputs.hpp"

#include <deque>

namespace lockstep::compiler {
struct cut;
}

namespace lockstep::arrays {

class tape final : public scope {
public:
  tape(runtime::device& on, compiler::engine& engine) : scope(on, 0), engine_(engine), ahead_(on) {}

  /// Before each operation: computes the older part of the tape if the time has come.
  void make_room() {
    if (!has_room()) flush_if_due();
  }
  /// Before an upload, which the tape might keep alive after the program has dropped it.
  void make_room_for(std::size_t bytes);

  /// From now on, what another thread has made may pile up on a tape in the same way.
  static void expect_arrays_of_other_threads() { several_threads = true; }

  [[nodiscard]] bool has_checks() const { return !checks_.empty(); }

  /// Starts to compute every array that the program still holds, and to make every check. If it throws, the arrays
  /// are all still pending.
  void flush();
  /// The same; but if there is no memory for all of them, this one alone will do.
  void flush_for(array_state& wanted);
  /// On its own thread, before the host reads a storage. If the storage is pending here, this may compute it as the end
  /// of a step, which can leave other arrays pending. Returns a copy of it if one is on its way to the host.
  [[nodiscard]] compiler::host_copy prepare_read(array_state& wanted);

  /// The address of an element of a storage, if a CPU has it without a wait, and with no more work than a few
  /// operations on single elements. Otherwise null. It is valid for as long as the lock is held and nothing is
  /// recorded.
  [[nodiscard]] const std::byte* ready_element(array_state& storage, std::int64_t offset);

  /// Memory that others can see must be read and written at once, so this flushes if the tape touches any.
  void flush_if_shared();
  void note_shared() { touches_shared_ = true; }

private:
  friend class shortcut;

  /// Loops are looked for when the tape has this many nodes, and then at each doubling.
  static constexpr int first_search = 512;
  /// A tape of up to so many nodes is recognised as a whole when it comes again.
  static constexpr int longest_step = 4096;

  /// What a tape may keep of arrays that the program has dropped, and after how many new bytes it finds that out.
  static constexpr std::size_t most_dropped_bytes = 256 << 20, most_unchecked_bytes = 32 << 20;
  static inline constinit bool several_threads = false;

  /// So many inputs are found by a search, and the rest in `input_numbers_`.
  static constexpr std::size_t searched_inputs = 8;

  int input_for(array_state& storage) override;
  /// Its place among `inputs`. If that is their end, the caller must append it.
  [[nodiscard]] int number_among(const compiler::values& inputs, const runtime::memory* input);
  void on_last_release() noexcept override;

  [[nodiscard]] bool has_room() const {
    return graph_.size() < next_search_ && mode_ == get_math_mode() && unchecked_bytes_ <= most_unchecked_bytes;
  }
  /// A quick way to make room, for the first operation after a flush.
  [[nodiscard]] bool start_if_empty();
  void flush_if_due();
  void flush_due_part();
  void flush_all();
  [[nodiscard]] compiler::host_copy flush_step(int read);
  /// Flushes if the tape has only a few operations on single elements.
  void flush_elements();
  /// A whole copy of an input takes that input's memory, since a version never changes.
  void share_copies();
  /// Moves all that is still pending to `deferred_`, with the inputs that it needs.
  void defer_rest(const std::vector<bool>& kept_inputs);
  /// Makes such a tape an ordinary one, for the sake of this node, or of all if it is -1.
  void resume(int id);
  /// Cuts a loop that is being recorded, if the device should begin with it now.
  void cut_loop_if_due(const compiler::cut& cut, int size);
  [[nodiscard]] bool keeps_too_much() const;
  [[nodiscard]] int plain_cut() const;
  void clear() noexcept;
  void list_outputs(int count);
  /// Adds outputs for the checks that no other output needs. Returns whether there were any.
  bool add_outputs_for_checks(int count);
  /// Computes what is still wanted of the first `count` nodes, and keeps the others.
  void flush_first(int count, std::vector<compiler::run> runs = {});
  [[nodiscard]] compiler::values compute_with_checks(int count, std::vector<compiler::run> runs);
  /// Looks for `runs` if there are none.
  [[nodiscard]] compiler::values compute(int count, std::vector<compiler::run> runs = {});
  [[nodiscard]] compiler::flush_result submit(const compiler::flush_request& work, const compiler::values& inputs);
  void deliver(int id, std::shared_ptr<runtime::memory> result);
  void keep_tail(int count, const compiler::values& results);
  void limit_queue(double seconds);

  compiler::engine& engine_;
  compiler::values inputs_;
  compiler::values shared_inputs_;  ///< those that a buffer sees, held twice so that no result takes their memory
  std::unordered_map<const runtime::memory*, int> input_numbers_;
  compiler::values element_results_;  ///< empty but for its capacity, outside `flush_elements`
  math_mode mode_ = math_mode::reproducible;
  int next_search_ = 0;
  int resumed_period_ = 0;  ///< of the loop that the tape begins with, if it was cut there
  std::size_t uploaded_bytes_ = 0, unchecked_bytes_ = 0;
  bool touches_shared_ = false;

  compiler::run_ahead ahead_;
  unread_outputs unread_;
  std::unique_ptr<tape> deferred_;         ///< has the outputs that a step has not stored
  unread_outputs* deferred_by_ = nullptr;  ///< on such a tape, until it is resumed

  double seconds_unmarked_ = 0;                        ///< of the work that was queued after the last mark
  std::deque<std::shared_ptr<runtime::event>> marks_;  ///< about one slice apart
};

}  // namespace lockstep::arrays
