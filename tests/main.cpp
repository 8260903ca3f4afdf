#include <gtest/gtest.h>

int main(int argc, char** argv) {
  constexpr int all_skipped = 77;  // suites.cmake tells ctest

  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  const auto& tests = *testing::UnitTest::GetInstance();
  return status == 0 && tests.skipped_test_count() > 0 && tests.successful_test_count() == 0 ? all_skipped : status;
}
