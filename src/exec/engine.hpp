// The compiler's entrance: computes a recorded graph on a device, by the quickest means that the device has.
#pragma once

#include "exec/execute.hpp"
#include "exec/interpreter/gpu_interpreter.hpp"
#include "exec/moving_offsets.hpp"
#include "exec/tiering.hpp"
#include "runtime/host_queue.hpp"

#include <map>

namespace lockstep::compiler {

/// The first `count` nodes of a tape, among which its outputs are.
struct flush_request {
  const ir::graph& graph;
  int count;
  std::span<const ir::word> scalars;
  std::vector<run> runs{};  ///< looked for if there are none
  int resumed_period = 0;   ///< see `find_runs`
  /// If not empty, the flush is remembered under it. Requests with one key may differ only in their runs, and in the
  /// scalars that `key_with_scalars` leaves out.
  std::string key{};
  int read = -1;           ///< an output of one element that the host is about to read
  bool is_slight = false;  ///< see `engine::is_slight`
};

struct flush_result {
  values outputs{};
  double device_seconds = 0;           ///< an estimate
  host_copy read{};                    ///< on a GPU
  std::shared_ptr<executable> code{};  ///< null if it was interpreted
};

/// One for each device. The recorder's lock covers it.
class engine {
public:
  explicit engine(runtime::device& device);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine();

  /// Starts the work for the tape's outputs. Inputs that nothing else refers to may be overwritten, but not if it
  /// throws. Where it needs code that is not compiled yet, it throws `compiles_pending`.
  [[nodiscard]] flush_result compute(const flush_request& work, const values& inputs, math_mode mode);

  /// Whether a CPU interprets the whole of this tape as it is. It then needs neither a key nor a search for loops.
  [[nodiscard]] bool is_slight(const ir::graph& tape) const;

  /// Whether the calling thread may read and write the device's memory now: it is a CPU with nothing queued.
  [[nodiscard]] bool is_idle_cpu() const;
  /// On an idle CPU: see `interpret_elements`.
  [[nodiscard]] bool compute_elements(const ir::graph& tape, const values& inputs, std::span<const ir::word> scalars,
                                      values& results);

  void forget_plans();

private:
  /// What a CPU does with a tape.
  enum class tier : std::uint8_t {
    undecided,
    interpret,
    compile_early,  ///< it repeats, so it is worth a compile, but not a wait for one
    compile,
  };

  /// The tapes, or the windows of a loop, that need the same kernels: see `form_of_nodes`.
  struct known_form {
    bool was_seen = false;
    int builds = 0;   ///< runs of the passes since an executable was last reused
    double loss = 0;  ///< the seconds that interpreting them has cost beyond compiled code
    bool compiles_early = false;
    moving_offsets offsets;
  };

  struct known_tape {
    known_form* form = nullptr;  ///< null until it has been examined
    std::vector<run> runs;
    double device_seconds = 0;
    engine::tier tier = tier::undecided;
    double loss = 0;  ///< the seconds that one interpretation costs beyond compiled code
    std::shared_ptr<executable> code;
  };

  struct for_mode {
    std::unique_ptr<planner> plans;
    std::unordered_map<std::string, known_tape> tapes;  ///< by the key of a tape, or of its rolled graph
    std::unordered_map<std::uint64_t, known_form> forms;
    std::size_t bytes_known = 0;

    [[nodiscard]] known_tape& tape_for(const std::string& key);
    /// Puts the executable in a known tape's place for one, and counts its bytes.
    void keep(std::shared_ptr<executable>& place, std::shared_ptr<executable> code);
    void forget_tapes();
  };

  /// The output to send to the host as soon as it is there, or -1. A CPU gains nothing by that.
  [[nodiscard]] int early_output(const flush_request& work, std::span<const output_place> places) const;
  void examine(const flush_request& work, known_tape& known, for_mode& caches) const;
  [[nodiscard]] tier choose_tier(const tape_window& work, known_tape& known);
  [[nodiscard]] std::shared_ptr<executable> executable_for(const flush_request& work, known_tape& known,
                                                           for_mode& caches, std::string* dump) const;
  /// Throws `compiles_pending`, unless the CPU should interpret for now.
  void request_compiles(const executable& code, const assignment& assigned, const tape_window& work,
                        const known_tape& known, math_mode mode);
  [[nodiscard]] values interpret(const tape_window& work, const values& inputs, math_mode mode, bool in_place);
  [[nodiscard]] bool may_interpret() const;
  [[nodiscard]] bool takes_long_to_compile(const assignment& assigned, math_mode mode) const;
  /// Throws `compiles_pending`, or what one of those compiles threw. It returns only on a CPU that has no compiler.
  void require_compiles(const assignment& assigned, planner& plans) const;

  runtime::device& device_;
  runtime::execution_model model_ = device_.target().model;
  const runtime::host_queue* host_queue_ = nullptr;  ///< the default stream of a CPU
  tiering tiers_{device_};
  std::map<math_mode, for_mode> modes_;
  interpreter::gpu_interpreter on_gpu_{device_};
};

}  // namespace lockstep::compiler
