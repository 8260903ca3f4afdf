#include "routines/routines.hpp"

#include "numpy/linalg/factorisations.hpp"
#include "routines/fft/fft.hpp"
#include "routines/matmul/matmul.hpp"

namespace lockstep::routines {

ir::prepared_routine prepare(const ir::graph& graph, int id, runtime::device& on, math_mode mode) {
  std::vector<ir::value_type> operands;
  for (const ir::operand& each : graph.operands_of(id)) operands.push_back({each.type, each.view.layout});
  return graph.routine_of(id).prepare({on, mode, graph.routine_of(id), operands});
}

bool calls_library(const ir::routine& called) {
  return called.prepare == library_matmul || called.prepare == library_fft ||
         called.prepare == arrays::algebra::prepare_factorisation;
}

}  // namespace lockstep::routines
