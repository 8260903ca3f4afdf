// Mistakes that must not compile, one for each value of MISTAKE. With none, the file compiles.
#include <lockstep/kernel.hpp>

#include <span>
#include <string>
#include <vector>

namespace ls = lockstep;

LS_FN void scale(ls::span<float> data, float factor) { data[0] *= factor; }
LS_FN float returns_value(ls::span<float> data) { return data[0]; }
LS_FN void takes_reference(float& result) { result = 1; }
LS_FN void takes_pointer(float* data) { data[0] = 1; }
LS_FN void takes_buffer(const ls::buffer<float>& /*data*/) {}
LS_FN void takes_string(const std::string& /*text*/) {}
LS_FN void takes_std_span(std::span<float> /*data*/) {}
LS_FN void takes_too_much(ls::small_array<float, 1025> /*table*/) {}

float on_the_host(float value);

LS_FN void in_kernel([[maybe_unused]] ls::span<float> data) {
#if MISTAKE == 20
  ls::print("%f\n", data[0]);
#elif MISTAKE == 21
  if (data[0] < 0) throw 1;
#elif MISTAKE == 22
  data[0] = on_the_host(data[0]);
#endif
}

void launch_them() {
  const ls::queue queue;
  const ls::buffer<float> floats{queue, 1};
  const ls::buffer<double> doubles{queue, 1};
  const ls::host_buffer<float> host{queue, 1};
  std::vector<float> vector(1);
  const ls::launch_config one{.threads = 1};

  queue.launch<in_kernel>(one, floats);
  queue.launch<scale>(one, floats, 2);
#if MISTAKE == 1
  queue.launch<returns_value>(one, floats);
#elif MISTAKE == 2
  queue.launch<takes_reference>(one, vector[0]);
#elif MISTAKE == 3
  queue.launch<takes_pointer>(one, vector.data());
#elif MISTAKE == 4
  queue.launch<takes_string>(one, std::string{"text"});
#elif MISTAKE == 5
  queue.launch<takes_std_span>(one, vector);
#elif MISTAKE == 6
  queue.launch<takes_buffer>(one, floats);
#elif MISTAKE == 7
  queue.launch<scale>(one, vector.data(), 2);
#elif MISTAKE == 8
  queue.launch<scale>(one, vector, 2);
#elif MISTAKE == 9
  queue.launch<scale>(one, host, 2);
#elif MISTAKE == 10
  queue.launch<scale>(one, doubles, 2);
#elif MISTAKE == 11
  queue.launch<scale>(one, floats);
#elif MISTAKE == 12
  floats[0] = 1;
#elif MISTAKE == 13
  queue.copy(host, doubles);
#elif MISTAKE == 14
  queue.launch<takes_too_much>(one, ls::small_array<float, 1025>{});
#endif
}
