#include "backends/opencl/programs.hpp"

#include <lockstep/error.hpp>

#include "backends/opencl/memory.hpp"
#include "backends/opencl/reports.hpp"
#include "runtime/abilities.hpp"

#include <fmt/core.h>

#include <map>

namespace lockstep::opencl {
namespace {

std::string preamble(math_mode mode, unsigned lacks) {
  return fmt::format("#pragma OPENCL FP_CONTRACT {}\n{}{}{}", mode == math_mode::fast ? "ON" : "OFF",
                     (lacks & runtime::float64_arithmetic) != 0 ? "" : "#define LS_HAS_FLOAT64\n", address_source,
                     report_source());
}

class program final : public runtime::module {
public:
  program(context& owner, std::shared_ptr<void> built) : owner_(&owner), built_(std::move(built)) {}

  [[nodiscard]] void* function(const char* name) const override {
    owner_->enter();
    const std::scoped_lock lock{mutex_};
    if (const auto known = kernels_.find(name); known != kernels_.end()) return &known->second;
    status code = success;
    handle const made = cl().make_kernel(built_.get(), name, &code);
    number arguments = 0;
    if (code == success) code = cl().kernel_info(made, query::argument_count, sizeof arguments, &arguments, nullptr);
    owner_->check(code, "load a kernel");
    return &(kernels_[name] = {made, arguments - 1});
  }

private:
  context* owner_;
  std::shared_ptr<void> built_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, kernel> kernels_;
};

void build_program(context& owner, handle unbuilt, const std::string& options) {
  handle const device = owner.device();
  const status code = cl().build(unbuilt, 1, &device, options.c_str(), nullptr, nullptr);
  if (code == build_failure)
    throw compile_error(fmt::format(
        "the compiler of {} refused generated code:\n{}", owner.id(),
        text_from([&](auto... rest) { return cl().build_info(unbuilt, device, query::build_log, rest...); })));
  owner.check(code, "compile");
}

}  // namespace

std::string compiler::options(math_mode mode) const {
  const bool rounds = mode != math_mode::fast && (lacks_ & runtime::rounded_float32_division) == 0;
  return fmt::format("-cl-std=CL1.2 -w{}", rounds ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

std::string compiler::identity(const runtime::compile_request& request) {
  owner_->enter();
  std::string text = options(request.mode) + preamble(request.mode, lacks_);
  for (const query each : {query::device_name, query::device_version, query::driver_version})
    text += property_of<std::string>(owner_->device(), each) + '\n';
  return text;
}

// What is stored is the options, a line break, and the driver's binary. A driver may apply options as it loads.
std::string compiler::build(const runtime::compile_request& request) {
  const std::scoped_lock lock{mutex_};
  const std::string source = preamble(request.mode, lacks_).append(request.source), chosen = options(request.mode);
  const char* text = source.c_str();
  status code = success;
  const auto made =
      owner_->own(cl().program_from_source(owner_->get(), 1, &text, nullptr, &code), cl().release_program);
  owner_->check(code, "compile");
  build_program(*owner_, made.get(), chosen);

  size_t bytes = 0;
  owner_->check(cl().program_info(made.get(), query::binary_sizes, sizeof bytes, &bytes, nullptr), "compile");
  std::string stored = chosen + '\n' + std::string(bytes, '\0');
  char* binary = stored.data() + chosen.size() + 1;
  owner_->check(cl().program_info(made.get(), query::binaries, sizeof(char*), static_cast<void*>(&binary), nullptr),
                "compile");
  return stored;
}

std::shared_ptr<const runtime::module> compiler::load(const std::string& binary) {
  const std::scoped_lock lock{mutex_};
  const size_t start = binary.find('\n') + 1, bytes = binary.size() - start;
  const char* code_bytes = binary.data() + start;
  handle const device = owner_->device();
  status code = success;
  auto made = owner_->own(cl().program_from_binary(owner_->get(), 1, &device, &bytes, &code_bytes, nullptr, &code),
                          cl().release_program);
  owner_->check(code, "load a kernel");
  build_program(*owner_, made.get(), binary.substr(0, start - 1));
  return std::make_shared<program>(*owner_, std::move(made));
}

}  // namespace lockstep::opencl
