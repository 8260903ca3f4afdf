// Array programs on a GPU beside hand-tuned CUDA, without contraction. Our times include the host's recording.
#include <lockstep/buffer.hpp>

#include "workloads.hpp"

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
  workloads::report_streaming(copy_seconds(queue));
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
