// Replacing a file whole, for formats of the program's own.
#pragma once

#include <functional>
#include <string>

namespace lockstep {

/// `write` is given the name of a draft, which takes the file's place unless `write` throws.
void replace_file(const std::string& file, const std::function<void(const std::string& draft)>& write);

}  // namespace lockstep
