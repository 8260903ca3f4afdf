// What the `cpu` and `reference` devices share: host memory and the host's compiler.
#pragma once

#include "backends/cpu/memory.hpp"
#include "runtime/backend.hpp"
#include "runtime/kernel.hpp"

#include <unordered_map>

namespace lockstep::cpu {

class host_device : public runtime::device {
public:
  using stream_factory = std::shared_ptr<runtime::stream> (*)(host_device&);

  host_device(const std::string& api, std::string name, int cores, stream_factory make);

  [[nodiscard]] const runtime::device_description& description() const override { return description_; }
  [[nodiscard]] runtime::peak_rates peak() override;
  [[nodiscard]] libraries::provider* math_libraries() override;

  [[nodiscard]] runtime::stream& default_stream() override { return *default_stream_; }
  [[nodiscard]] std::shared_ptr<runtime::stream> make_stream() override { return make_stream_(*this); }
  [[nodiscard]] std::shared_ptr<runtime::stream> borrow_stream(void* native) override;

  [[nodiscard]] runtime::memory_pool& pool() override { return pool_; }
  [[nodiscard]] runtime::memory_pool& host_pool() override { return host_pool_; }
  [[nodiscard]] std::size_t memory_free() override { return memory_.free_bytes(); }

  [[nodiscard]] std::shared_ptr<const runtime::module> compile(const std::string& source, math_mode mode) override;
  [[nodiscard]] bool is_compiled(const std::string& source, math_mode mode) override;
  [[nodiscard]] bool has_compiler() override;
  void prepare(const runtime::kernel& code) override { static_cast<void>(entry_of(code)); }
  [[nodiscard]] detail::cpu_entry entry_of(const runtime::kernel& code);

private:
  runtime::device_description description_;
  stream_factory make_stream_;
  std::shared_ptr<runtime::stream> default_stream_;
  host_memory memory_;
  host_memory unordered_memory_{nullptr};
  runtime::memory_pool pool_;
  runtime::memory_pool host_pool_;

  os::process_mutex entries_mutex_;
  std::unordered_map<const runtime::kernel*, detail::cpu_entry> entries_;  // of kernels from text
};

}  // namespace lockstep::cpu
