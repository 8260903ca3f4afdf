// Tells the library which line of the user's program is running.
#pragma once

namespace lockstep::python {

void install_source_hook();

}  // namespace lockstep::python
