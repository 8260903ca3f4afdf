#include "routines/correlate/correlate.hpp"
#include "routines/host/elements.hpp"
#include "routines/host/tasks.hpp"
#include "routines/host/vectors.hpp"

#include <cstring>

namespace lockstep::routines {
namespace {

template <class Element>
struct correlator {
#include "routines/host/element_members.h"

  using Lanes [[gnu::vector_size(32)]] = Element;

  CONSTANT(tile_items, 4);
  CONSTANT(item_step, sizeof(Lanes) / sizeof(Element));
  CONSTANT(stack_levels, most_stack_levels);

  static Lanes lanes_at(const Part* address) {
    Lanes lanes;
    std::memcpy(&lanes, address, sizeof lanes);
    return lanes;
  }

  static Lanes lanes_within(const correlate_job* job, i64 position, Part weight) {
    const auto* const in = static_cast<const Part*>(job->in);
    if (position >= 0 && position + item_step <= job->length) return lanes_at(in + position) * weight;
    Lanes terms{};
    for (i64 k = std::max<i64>(-position, 0); k < lesser(item_step, job->length - position); ++k)
      terms[k] = in[position + k] * weight;
    return terms;
  }

  static void store_lanes(const correlate_job* job, i64 position, Lanes sums) {
    if (position + item_step <= job->count)
      std::memcpy(static_cast<Part*>(job->out) + position, &sums, sizeof sums);
    else if (position < job->count)
      std::memcpy(static_cast<Part*>(job->out) + position, &sums, (job->count - position) * sizeof(Part));
  }

#include "routines/correlate/tile.h"

  static constexpr i64 tile_results = i64{tile_items} * item_step;

  static void compute_tiles(const correlate_job& job, i64 first, i64 last) {
    const auto work = [&] {
      for (i64 number = first; number < last; ++number) compute_tile(&job, number * tile_results);
    };
    return has_wide_vectors() ? with_wide_vectors(work) : work();
  }
};

}  // namespace

ir::prepared_routine correlate_on_host(const call_site& site, const kind::correlate& asked) {
  const auto prepare = [&]<class T>(T) {
    return prepared_correlation(site, asked, [stream = &site.device.default_stream()](const correlate_job& job) {
      using tiles = correlator<T>;
      run_ranges(*stream, groups_of(tiles::tile_results, job.count), tiles::tile_items * job.terms, job,
                 tiles::compute_tiles);
    });
  };
  return site.operands[0].type == float32 ? prepare(f32{}) : prepare(f64{});
}

}  // namespace lockstep::routines
