// The `cpu` device: asynchronous streams over the thread pool.
#include "backends/cpu/host_device.hpp"
#include "backends/cpu/host_stream.hpp"
#include "backends/cpu/processor.hpp"
#include "os/resources.hpp"
#include "runtime/brief_work.hpp"
#include "runtime/registry.hpp"

namespace lockstep::cpu {
namespace {

class pooled_event final : public host_event {
public:
  explicit pooled_event(std::shared_ptr<sequence> of) : jobs(std::move(of)), ticket(jobs->ticket()) {}

  [[nodiscard]] bool done() const override { return jobs->reached(ticket); }
  void wait_quietly() const noexcept override { jobs->wait(ticket); }
  void wait() const override {
    jobs->wait(ticket);
    jobs->throw_failure();
  }

  std::shared_ptr<sequence> jobs;
  std::uint64_t ticket;
};

class pooled_stream final : public host_stream {
public:
  using host_stream::host_stream;

  [[nodiscard]] std::shared_ptr<runtime::event> record() override { return std::make_shared<pooled_event>(jobs_); }

  [[nodiscard]] std::shared_ptr<runtime::event> record_time() override {
    auto point = std::make_shared<pooled_event>(jobs_);
    if (idle()) {
      point->note_time();
    } else {
      jobs_->submit(1, [point](std::int64_t) { point->note_time(); });
      point->ticket = jobs_->ticket();
    }
    return point;
  }

  void synchronize() override {
    jobs_->wait(jobs_->ticket());
    jobs_->throw_failure();
  }

  void wait_for(const std::shared_ptr<runtime::event>& point) override {
    const auto* ours = dynamic_cast<const pooled_event*>(point.get());
    if (ours == nullptr) {
      point->wait_quietly();
    } else if (ours->done()) {
      jobs_->follow(*ours->jobs);
    } else if (ours->jobs != jobs_) {
      jobs_->submit_wait(ours->jobs, ours->ticket);
    }
  }

private:
  void submit(std::int64_t count, task work) override {
    constexpr std::int64_t few_tasks = 4;
    if (count <= few_tasks && runtime::brief_work::is_active() && idle()) return jobs_->run_here(count, work);
    jobs_->submit(count, std::move(work));
  }
  [[nodiscard]] bool idle() const override { return jobs_->reached(jobs_->ticket()); }

  std::shared_ptr<sequence> jobs_ = std::make_shared<sequence>();
};

class cpu_device final : public host_device {
public:
  cpu_device()
      : host_device("cpu", host_processor().name, os::usable_cores(),
                    [](host_device& owner) -> std::shared_ptr<runtime::stream> {
                      return std::make_shared<pooled_stream>(owner);
                    }) {}

  [[nodiscard]] runtime::code_target target() const override {
    return {.model = runtime::execution_model::simd,
            .dialect = "vector-c++",
            .vector_bytes = host_processor().vector_bytes,
            .vector_registers = host_processor().vector_registers,
            .cache_bytes = host_processor().cache_bytes,
            .workers = get_thread_count()};
  }

  void synchronize() override { wait_for_all_sequences(); }
};

runtime::discovery discover() { return {.devices = {&os::immortal<cpu_device>()}, .why_none = {}}; }

const runtime::backend_registration registration{
    {.api = "cpu", .preference = 30, .discover = discover, .compute_units = "cores"}};

}  // namespace
}  // namespace lockstep::cpu
