#include "routines/routines.hpp"

#include "routines/contains/contains.hpp"
#include "routines/correlate/correlate.hpp"
#include "routines/fft/fft.hpp"
#include "routines/library/library.hpp"
#include "routines/matmul/matmul.hpp"
#include "routines/scan/scan.hpp"
#include "routines/scatter/scatter.hpp"
#include "routines/search/search.hpp"
#include "routines/select/select.hpp"
#include "routines/sort/sort.hpp"

#include <tuple>

namespace lockstep::routines {
namespace {

template <class Kind>
struct implementations {
  using function = ir::prepared_routine (*)(const call_site&, const Kind&);
  function host, gpu;
};

/// A row for each kind. A kind without one does not compile.
constexpr std::tuple table{
    implementations<kind::scan>{scan_on_host, scan_on_gpu},
    implementations<kind::pack_mask>{pack_mask_on_host, pack_mask_on_gpu},
    implementations<kind::select>{select_on_host, select_on_gpu},
    implementations<kind::scatter>{scatter_on_host, scatter_on_gpu},
    implementations<kind::sort>{sort_on_host, sort_on_gpu},
    implementations<kind::search>{search_on_host, search_on_gpu},
    implementations<kind::contains>{contains_on_host, contains_on_gpu},
    implementations<kind::find_bins>{find_bins_on_host, find_bins_on_gpu},
    implementations<kind::count_bins>{count_bins_on_host, count_bins_on_gpu},
    implementations<kind::correlate>{correlate_on_host, correlate_on_gpu},
    implementations<kind::matmul>{matmul_on_host, matmul_on_gpu},
    implementations<kind::fft>{fft_on_host, fft_on_gpu},
    implementations<kind::library_matmul>{call_library, call_library},
    implementations<kind::library_fft>{call_library, call_library},
    implementations<kind::factorise>{call_library, call_library},
};

}  // namespace

ir::prepared_routine prepare(const ir::graph& graph, int id, runtime::device& on, math_mode mode) {
  std::vector<ir::value_type> operands;
  for (const ir::operand& each : graph.operands_of(id)) operands.push_back({each.type, each.view.layout});
  const ir::routine& called = graph.routine_of(id);
  const call_site site{on, mode, operands, called.results};
  // A device with warps that is no accelerator is a GPU that the host plays.
  const bool is_played = on.target().warp_size > 0 && !on.description().is_accelerator;
  const bool is_gpu = on.target().model == runtime::execution_model::simt && !is_played;
  const auto prepare_kind = [&]<class Kind>(const Kind& asked) {
    const auto& row = std::get<implementations<Kind>>(table);
    return is_gpu ? row.gpu(site, asked) : row.host(site, asked);
  };
  return std::visit(prepare_kind, called.kind);
}

bool calls_library(const ir::routine& called) {
  return std::holds_alternative<kind::library_matmul>(called.kind) ||
         std::holds_alternative<kind::library_fft>(called.kind) || std::holds_alternative<kind::factorise>(called.kind);
}

}  // namespace lockstep::routines
