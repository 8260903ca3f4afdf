// Two cache entries serve a recipe. The recipe's own hash leads to the list of its inputs, and the hash of their
// present state leads to the output. So an entry is never stale, and processes may race to write either.
#include "dependencies.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <optional>

#include "os/files.hpp"
#include "runtime/jit/disk_cache.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

std::string packed(const words& list) { return fmt::to_string(fmt::join(list, std::string_view{"\0", 1})); }

bool is_library(const std::string& file) { return file.ends_with(".a") || file.find(".so") != std::string::npos; }

/// Text that changes when the file does. Libraries are too large to read at every start.
std::optional<std::string> state_of(const std::string& file) {
  if (access(file.c_str(), R_OK) != 0) return std::nullopt;
  if (is_library(file)) return os::file_identity(file);
  const auto text = os::read_file(file);
  return text ? std::optional{runtime::hash_of({*text})} : std::nullopt;
}

/// For each name by which the file may have been asked for, whether each folder has a file of that name.
std::string rivals_of(const fs::path& file, const words& folders) {
  std::string present;
  for (const fs::path& name : {file.filename(), file.parent_path().filename() / file.filename()}) {
    for (const std::string& folder : folders) present += access((folder / name).c_str(), F_OK) == 0 ? '1' : '0';
  }
  return present;
}

std::optional<std::string> output_key(const std::string& recipe_key, const words& inputs, const words& searched) {
  words states;
  for (const std::string& input : inputs) {
    const auto state = state_of(input);
    if (!state) return std::nullopt;
    states.push_back(input + *state + rivals_of(input, searched));
  }
  return runtime::hash_of({recipe_key, packed(states)});
}

bool edited_since(const std::string& file, fs::file_time_type start) {
  std::error_code gone;
  const auto time = fs::last_write_time(file, gone);
  return gone || (time >= start && time <= fs::file_time_type::clock::now());
}

}  // namespace

cached_file reuse_or_make(const words& recipe, const words& searched, const std::function<made_file()>& make) {
  const std::string recipe_key = runtime::hash_of({"recipe", packed(recipe)});
  if (const auto inputs = runtime::cache_load(recipe_key)) {
    if (const auto key = output_key(recipe_key, split(*inputs, '\0'), searched)) {
      if (auto bytes = runtime::cache_load(*key)) return {std::move(*bytes), *key};
    }
  }

  const auto start = fs::file_time_type::clock::now();
  made_file made = make();
  const auto key = output_key(recipe_key, made.inputs, searched);
  // After an edit during the compile, nobody knows which version the output stems from.
  const bool is_unchanged =
      std::ranges::none_of(made.inputs, [&](const auto& input) { return edited_since(input, start); });
  const bool stored = key && is_unchanged && !made.inputs.empty() && runtime::cache_store(*key, made.bytes) &&
                      runtime::cache_store(recipe_key, packed(made.inputs));
  return {std::move(made.bytes), stored ? *key : ""};
}

words read_compiler_inputs(const fs::path& rule) {
  const std::string text = os::read_file(rule).value_or("");
  const std::size_t colon = text.find(": ");
  if (colon == std::string::npos) return {};

  std::string names;
  for (std::size_t i = colon + 1; i < text.size(); ++i) {
    const char c = text[i], next = text[i + 1];
    if ((c == '\\' && (next == ' ' || next == '\t' || next == '#')) || (c == '$' && next == '$')) {
      names += text[++i];
    } else {
      names += c == ' ' || c == '\n' || (c == '\\' && next == '\n') ? '\0' : c;
    }
  }
  return split(names, '\0');
}

words read_linker_inputs(const fs::path& rule) {
  words inputs;
  for (std::string line : split(os::read_file(rule).value_or(""), '\n')) {
    if (!line.starts_with(' ')) continue;
    if (line.ends_with(" \\")) line.resize(line.size() - 2);
    line.erase(0, line.find_first_not_of(' '));
    if (!contains(inputs, line)) inputs.push_back(line);
  }
  return inputs;
}

}  // namespace lockstep::cli
