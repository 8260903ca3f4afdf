// The compiler's entrance: computes a recorded graph on a device, by the quickest means that the device has.
#pragma once

#include "exec/tiering.hpp"
#include "exec/values.hpp"

#include <map>

namespace lockstep::compiler {

class planner;
struct assignment;

/// One for each device. The recorder's lock covers it.
class engine {
public:
  explicit engine(runtime::device& device);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine();

  /// Starts the work for the tape's outputs, and returns their memory. Inputs that nothing else refers to may be
  /// overwritten, but not if it throws. Where it needs code that is not compiled yet, it throws `compiles_pending`.
  [[nodiscard]] values compute(const tape_window& work, const values& inputs, math_mode mode);

  void forget_plans();

private:
  [[nodiscard]] values interpret(const tape_window& work, const values& inputs, math_mode mode, bool in_place);
  [[nodiscard]] bool may_interpret() const;
  [[nodiscard]] bool can_interpret_meanwhile(const assignment& assigned, const tape_window& work, math_mode mode);
  /// Throws `compiles_pending`, or what one of those compiles threw. It returns only on a CPU that has no compiler.
  void require_compiles(const assignment& assigned, planner& plans) const;

  runtime::device& device_;
  tiering tiers_{device_};
  std::map<math_mode, std::unique_ptr<planner>> planners_;
};

}  // namespace lockstep::compiler
