// What `lockstep compat` prints.
#pragma once

#include <lockstep/inspect/compat.hpp>

#include <string>
#include <vector>

namespace lockstep::cli {

struct machine {
  int capability = 0;
  int driver = 0;  ///< 0: whichever would do
  std::string gpus;
  bool is_local = false;
};

struct compat_report {
  struct answer {
    machine where;
    inspect::verdict verdict;
  };

  const inspect::code_file& file;
  inspect::version toolkit;
  std::vector<answer> answers;
  bool is_table = false;  ///< of every generation, since no GPU was named
  inspect::outcome result = inspect::outcome::unknown;
};

void print_text(const compat_report& report, bool each_module);

}  // namespace lockstep::cli
