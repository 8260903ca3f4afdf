// Launches the next steps of a loop before the host asks for them.
//
// A small step that ends in a read, as under `while error > tolerance`, spends its time in launches and in the wait for
// the number. Once such a step has repeated, later ones are launched in batches, each as one command list, into spare
// buffers. If the host then records the same step with the same scalars on the same memory, it takes the results.
//
// Those steps overwrite nothing, make no checks and hold no loop, so discarding them has no effect.
#pragma once

#include "exec/engine.hpp"

namespace lockstep::compiler {

/// One for each tape. It expects steps without checks, whose memory nobody else can write.
class run_ahead {
public:
  explicit run_ahead(runtime::device& device) : device_(device) {}

  /// The step's outputs if it has been launched. Otherwise none, and all that has been launched is discarded.
  [[nodiscard]] values take(const flush_request& step, const values& inputs);
  /// After a step that was computed as usual. It may start to run ahead.
  void observe(const flush_request& step, const values& inputs, const flush_result& result);
  /// Discards what has been launched, and forgets the steps so far.
  void stop();

  /// For a small output of the step that was taken last. Any other memory has no copy.
  [[nodiscard]] host_copy copy_of(const runtime::memory& output) const;

private:
  class pipeline;

  /// How often a step must repeat first. It grows while loops end too soon to repay the steps that are discarded.
  static constexpr int least_patience = 16, most_patience = 1 << 12;

  [[nodiscard]] bool is_same_step(const flush_request& step) const;
  void start(const flush_request& step, const values& inputs, const flush_result& result, std::vector<int> sources);

  runtime::device& device_;
  std::string key_;
  std::vector<ir::word> scalars_;
  std::vector<const runtime::memory*> seen_;  ///< the last step's outputs and then its inputs; they may be gone
  int repeats_ = 0;
  std::string started_key_;           ///< of the step that last ran ahead
  int patience_ = least_patience;     ///< with that step
  std::weak_ptr<pipeline> pipeline_;  ///< the pool owns it, and drops it when memory runs out
};

}  // namespace lockstep::compiler
