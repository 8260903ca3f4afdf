// Tests that run the `lockstep` command as a user would, in a folder and with a cache of their own.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "os/files.hpp"
#include "os/process.hpp"

namespace lockstep::testing {

class with_command : public ::testing::Test {
protected:
  using words = std::vector<std::string>;

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }

  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream{path(name)} << text;
  }

  [[nodiscard]] std::string read(const std::string& name) const { return os::read_file(path(name)).value_or(""); }

  /// Runs a program in the folder.
  os::process_result start(const words& command, std::string_view input = {}) const {
    words line{"env", "--chdir", folder_.path(), "LOCKSTEP_CACHE_DIR=" + path("cache").string(), "LOCKSTEP_DEVICE="};
    line.insert(line.end(), environment.begin(), environment.end());
    line.insert(line.end(), command.begin(), command.end());
    return os::run_process(line, input);
  }

  os::process_result command(words arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), LOCKSTEP_COMMAND);
    return start(arguments, input);
  }

  /// What the command prints. It must succeed.
  std::string output_of(const words& arguments) const {
    const auto result = command(arguments);
    EXPECT_EQ(result.status, 0) << result.output;
    return result.output;
  }

  /// What the command prints. It must fail.
  std::string complaint_of(const words& arguments) const {
    const auto result = command(arguments);
    EXPECT_NE(result.status, 0) << result.output;
    return result.output;
  }

  words environment;  ///< NAME=VALUE

private:
  os::scratch_folder folder_;
};

}  // namespace lockstep::testing

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)
#define ASSERT_HAS(text, part) ASSERT_PRED_FORMAT2(::testing::IsSubstring, part, text)
#define EXPECT_LACKS(text, part) EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, part, text)
