// Array programs on a GPU beside hand-tuned CUDA, without contraction. Our times include the host's recording.
#include <lockstep/buffer.hpp>

#include "stencils.hpp"

namespace {

__global__ void hand_boris(float* xs, float* ys, float* us, float* vs, int n, int steps, float kick, float t, float s,
                           float dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = xs[i], y = ys[i], u = us[i], v = vs[i];
#pragma unroll 16
  for (int step = 0; step < steps; ++step) {
    u += kick;
    const float p = u + v * t, q = v - u * t;
    u = u + q * s + kick, v -= p * s;
    x += u * dt, y += v * dt;
  }
  xs[i] = x, ys[i] = y, us[i] = u, vs[i] = v;
}

__global__ void hand_mandelbrot(int* counts, int width, int height, int limit) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;
  const float cx = -2.2f + (column + 0.5f) * (3.0f / width), cy = -1.2f + (row + 0.5f) * (2.4f / height);
  float x = 0, y = 0;
  int count = 0;
  for (; count < limit; ++count) {
    const float x2 = x * x, y2 = y * y;
    if (x2 + y2 > 4) break;
    y = 2 * x * y + cy, x = x2 - y2 + cx;
  }
  counts[row * width + column] = count;
}

constexpr int heat_depth = 8, heat_strip = 128 - 2 * heat_depth;

/// A warp streams down a strip of 128 columns, with three rows of each step in registers. 4 and `rows` divide `n`.
template <int rows>
__global__ void __launch_bounds__(128)
    hand_heat(const float* __restrict__ from, float* __restrict__ to, int n, float r) {
  const int lane = threadIdx.x % 32, strip = blockIdx.x * 4 + threadIdx.x / 32;
  const int x = strip * heat_strip - heat_depth + lane * 4, top = blockIdx.y * rows;
  if (strip * heat_strip >= n) return;
  const bool inside = x >= 0 && x < n, writes = inside && lane * 4 >= heat_depth && lane * 4 < 128 - heat_depth;
  float4 up[heat_depth] = {}, mid[heat_depth] = {};
#pragma unroll 3
  for (int y = top - heat_depth; y < top + rows + heat_depth; ++y) {
    float4 d = inside && y >= 0 && y < n ? *(const float4*)(from + size_t(y) * n + x) : float4{};
#pragma unroll
    for (int t = 0; t < heat_depth; ++t) {
      const float4 c = mid[t], p = up[t];
      const float left = __shfl_up_sync(~0u, c.w, 1), right = __shfl_down_sync(~0u, c.x, 1);
      float4 o = c;
      if (const int row = y - 1 - t; row > 0 && row < n - 1) {
        if (x > 0) o.x = c.x + r * (d.x + p.x + c.y + left - 4 * c.x);
        o.y = c.y + r * (d.y + p.y + c.z + c.x - 4 * c.y);
        o.z = c.z + r * (d.z + p.z + c.w + c.y - 4 * c.z);
        if (x + 4 < n) o.w = c.w + r * (d.w + p.w + right + c.z - 4 * c.w);
      }
      up[t] = c, mid[t] = d, d = o;
    }
    if (const int row = y - heat_depth; writes && row >= top) *(float4*)(to + size_t(row) * n + x) = d;
  }
}

template <class Work>
double hand_seconds(int runs, Work work) {
  return median_seconds(runs, [&] { work(), cudaDeviceSynchronize(); });
}

void boris(const ls::queue& queue, int steps) {
  using namespace workloads;
  std::vector<ls::buffer<float>> state;
  const auto push = [&] {
    hand_boris<<<(particles + 255) / 256, 256, 0, static_cast<cudaStream_t>(queue.native_handle())>>>(
        state[0].native_handle(), state[1].native_handle(), state[2].native_handle(), state[3].native_handle(),
        particles, steps, kick, t, s, dt);
  };
  const auto advance = [&](std::vector<std::vector<float>>& arrays) {
    for (const std::vector<float>& each : arrays) state.emplace_back(queue, each);
    push();
    for (std::size_t k = 0; k < state.size(); ++k) arrays[k] = state[k].to_vector();
  };
  report_boris(steps, "CUDA", advance, [&] { return hand_seconds(15, push); });
}

void mandelbrot(const ls::queue& queue, int width, int height, int limit) {
  const ls::buffer<int> counts{queue, width * height};
  const auto draw = [&] {
    hand_mandelbrot<<<dim3((width + 15) / 16, (height + 15) / 16), dim3(16, 16), 0,
                      static_cast<cudaStream_t>(queue.native_handle())>>>(counts.native_handle(), width, height, limit);
  };
  draw();
  workloads::report_mandelbrot(width, height, limit, "CUDA", counts.to_vector(),
                               [&] { return hand_seconds(31, draw); });
}

/// The passes are even in number, so the result ends where it began.
void heat(const ls::queue& queue, int n, int steps) {
  const ls::buffer<float> u{queue, n * n}, spare{queue, n * n};
  const auto run = [&](auto kernel, int rows) {
    float *from = u.native_handle(), *to = spare.native_handle();
    for (int pass = 0; pass < steps / heat_depth; ++pass, std::swap(from, to))
      kernel<<<dim3((n + 4 * heat_strip - 1) / (4 * heat_strip), n / rows), 128, 0,
               static_cast<cudaStream_t>(queue.native_handle())>>>(from, to, n, workloads::diffusivity);
  };
  const auto advance = [&](std::vector<float>& values) {
    queue.copy(ls::buffer<float>{queue, values}, u);
    run(hand_heat<128>, 128);
    values = u.to_vector();
  };
  workloads::report_heat(n, steps, "CUDA", advance, [&] {
    return std::min({hand_seconds(7, [&] { run(hand_heat<64>, 64); }),
                     hand_seconds(7, [&] { run(hand_heat<128>, 128); }),
                     hand_seconds(7, [&] { run(hand_heat<256>, 256); })});
  });
}

double copy_seconds(const ls::queue& queue) {
  const ls::buffer<float> from{queue, workloads::streamed}, to{queue, workloads::streamed};
  return hand_seconds(15, [&] {
    cudaMemcpyAsync(to.native_handle(), from.native_handle(), workloads::streamed * sizeof(float),
                    cudaMemcpyDeviceToDevice);
  });
}

}  // namespace

int main() try {
  if (!ls::has_accelerator()) return std::printf("Arrays on a GPU: skipped, as there is none\n"), 0;
  ls::set_default_device("cuda");
  std::printf("Arrays on %s\n", ls::default_device().name().c_str());
  workloads::report_cold_start(2000);
  const ls::queue queue = ls::default_device().default_queue();
  boris(queue, 2000);
  mandelbrot(queue, 7680, 4320, 2000);
  const double copy = copy_seconds(queue);
  workloads::report_streaming(copy);
  heat(queue, 8192, 240);
  workloads::report_stencils(8192, 512, 240, copy);
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
