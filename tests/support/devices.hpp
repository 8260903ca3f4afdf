// One test body for every device:
//
//   using Sums = lockstep::testing::on_each_device;
//   LOCKSTEP_ON_EACH_DEVICE(Sums);
//   TEST_P(Sums, OfNothingAreZero) { ... device() ... }      // runs as On/Sums.OfNothingAreZero/cpu, and so on
#pragma once

#include <lockstep/device.hpp>
#include <lockstep/error.hpp>

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::testing {

/// Whether a test that finds no GPU fails instead of being skipped.
inline bool gpu_required() {
  const char* value = std::getenv("LOCKSTEP_TEST_REQUIRE_GPU");
  return value != nullptr && std::string_view{value} == "1";
}

/// Makes its parameter the default device for the length of a test, and skips the test where that device is absent.
class on_each_device : public ::testing::TestWithParam<const char*> {
protected:
  void SetUp() override {
    try {
      const lockstep::device chosen{GetParam()};
      before_ = default_device();
      set_default_device(chosen);
    } catch (const device_error& absent) {
      if (gpu_required() && std::string_view{GetParam()} == "cuda") FAIL() << absent.what();
      GTEST_SKIP() << absent.what();
    }
  }

  void TearDown() override {
    if (before_) set_default_device(*before_);
  }

  [[nodiscard]] static lockstep::device device() { return lockstep::device{GetParam()}; }

private:
  std::optional<lockstep::device> before_;
};

/// With LOCKSTEP_TEST_GPU=hip, that device takes the place of "cuda".
inline std::vector<const char*> devices_to_test(std::vector<const char*> names) {
  const char* const gpu = std::getenv("LOCKSTEP_TEST_GPU");
  for (const char*& name : names)
    if (gpu != nullptr && *gpu != '\0' && std::string_view{name} == "cuda") name = gpu;
  return names;
}

/// The message of the `Error` that `action` throws, or "nothing was thrown". Any other exception fails the test.
template <class Error, class Action>
std::string message_of(Action&& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& thrown) {
    return thrown.what();
  }
  return "nothing was thrown";
}

}  // namespace lockstep::testing

#define LOCKSTEP_ON_DEVICES(suite, ...)                                                                         \
  INSTANTIATE_TEST_SUITE_P(On, suite, ::testing::ValuesIn(::lockstep::testing::devices_to_test({__VA_ARGS__})), \
                           [](const auto& instance) { return std::string{instance.param}; })

#define LOCKSTEP_ON_EACH_DEVICE(suite) LOCKSTEP_ON_DEVICES(suite, "reference", "cpu", "cuda")

/// Expects the expression to throw `Error` with `text` in its message.
#define EXPECT_ERROR(Error, text, ...)              \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, text, \
                      ::lockstep::testing::message_of<Error>([&] { static_cast<void>(__VA_ARGS__); }))
