// NVTX: named ranges for a tool such as Nsight. They work on every device.
#pragma once

namespace lockstep::runtime {

struct nvtx_calls {
  int (*push)(const char*);
  int (*pop)();
};

/// Null unless such a tool started this process.
[[nodiscard]] const nvtx_calls* nvtx();

}  // namespace lockstep::runtime
