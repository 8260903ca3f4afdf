// The commands' JSON, in one file since its library takes long to compile.
#pragma once

#include <lockstep/device.hpp>
#include <lockstep/inspect/diff.hpp>

#include <span>

#include "compat_report.hpp"

namespace lockstep::cli {

struct figure {
  const char* key;
  double value;
};

void print_json(const compat_report& report);
void print_json(const inspect::explanation& explained);
void print_json(const inspect::difference& found);
void print_json(device measured, std::span<const figure> figures);

}  // namespace lockstep::cli
