#include "routines/gpu/source.hpp"
#include "routines/matmul/matmul.hpp"

#include <cstdlib>

namespace lockstep::routines {
namespace {

#include "routines/matmul/job.h"

/// A block has 16 by 16 threads, each with a square of results.
i64 tiles_for(i64 extent, int square) { return groups_of(16 * square, extent); }

/// Of the two tiles of each operand. Their rows have 16 bytes of padding.
i64 shared_bytes(int square, int depth, dtype type) { return i64{4} * depth * (16 * square * ir::bytes_of(type) + 16); }

}  // namespace

ir::prepared_routine matmul_on_gpu(const call_site& site, const kind::matmul& /*asked*/) {
  const auto [type, count, m, n, k, a, b] = product_at(site);
  const bool is_large =
      m > 64 && n > 64 && 2 * count * tiles_for(m, 8) * tiles_for(n, 8) >= site.device.target().workers;
  const int square = is_large ? 8 : 2, best_depth = is_large ? 8 : 32;
  const bool fits = gpu::fits_shared_memory(site.device, shared_bytes(square, best_depth, type));

  gpu::source source = gpu::source::computing(site, type);
  source.define("IS_FLOAT", ir::is_float(type));
  source.define("SQUARE", square);
  source.define("DEPTH", fits ? best_depth : best_depth / 2);
  source.define("A_ALONG_K", m == 1 || std::abs(a.column) < std::abs(a.row));
  source.define("B_ALONG_K", n == 1 || std::abs(b.row) < std::abs(b.column));
  const gpu::kernel multiply = source.compile(
      "routines/matmul/kernels.h", {offsetof(matmul_job, m), sizeof(matmul_job)}, math_mode::strict)["matmul"];

  const matmul_job extents{nullptr,
                           nullptr,
                           nullptr,
                           m,
                           n,
                           k,
                           a.stack,
                           a.row,
                           a.column,
                           b.stack,
                           b.row,
                           b.column,
                           tiles_for(m, square),
                           tiles_for(n, square)};
  return {.run = [=, blocks = count * extents.tiles_down * extents.tiles_across](const ir::routine_arguments& given) {
    matmul_job job = extents;
    job.a = given.operands[0];
    job.b = given.operands[1];
    job.c = given.results[0];
    multiply.run_blocks(blocks, job);
  }};
}

}  // namespace lockstep::routines
