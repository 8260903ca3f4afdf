// The names of one function. Braces open a scope, in which inline PTX declares its own registers and labels.
#pragma once

#include <bit>
#include <cstring>

#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

/// Names are short, and the standard hash would take a tenth of the parser's time.
struct name_hash {
  std::size_t operator()(std::string_view name) const noexcept {
    constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
    std::uint64_t hash = 0;
    for (std::uint64_t word = 0; name.size() >= sizeof word; name.remove_prefix(sizeof word)) {
      std::memcpy(&word, name.data(), sizeof word);
      hash = std::rotl((hash ^ word) * odd, 31);
    }
    for (const char c : name) hash = std::rotl(hash, 8) ^ static_cast<unsigned char>(c);
    return (hash ^ hash >> 32) * odd >> 32;
  }
};

class scopes {
public:
  /// Forgets the last function's names, and from now on adds symbols to `to`.
  void begin(function& to, const module& in);
  void open();
  void close();
  [[nodiscard]] int depth() const { return scopes_[current_].depth; }

  /// The new symbol's index, or `none` if this scope has that name already.
  int declare(const symbol& declared);
  /// `%r<6>`, whose members become symbols when they are used.
  void declare_family(std::string_view prefix, const data_type* type);

  /// The symbol that a name means here. A label may still lie ahead, so what is unknown stays `outside` until `finish`.
  [[nodiscard]] int resolve(std::string_view name);

  /// Joins the uses of labels to their definitions, and takes an undeclared name that is written to for a register.
  void finish();

private:
  struct scope {
    int parent, depth;
  };
  struct entry {
    std::string_view name;
    int scope = none;   ///< twice its index, plus one for a family; `none` in an empty slot
    int symbol = none;  ///< or the index of a family
  };
  struct numbered {
    const data_type* type;
    std::vector<int> members;  ///< by their numbers
  };

  [[nodiscard]] entry& slot(int scope, std::string_view name);
  entry& insert(int scope, std::string_view name);
  [[nodiscard]] int find_declared(std::string_view name);
  int add(int scope, const symbol& added);
  [[nodiscard]] int member_of(numbered& group, int scope, std::string_view name, std::size_t number);

  function* function_ = nullptr;
  const module* module_ = nullptr;
  std::vector<scope> scopes_;
  int current_ = 0;
  std::vector<entry> table_;  ///< open addressing: a node for each register would take most of the parser's time
  std::size_t used_ = 0;
  std::vector<numbered> families_;
  std::size_t member_slots_ = 0;
  std::vector<std::pair<int, int>> pending_;  ///< unknown symbols, each with the scope of its use
};

}  // namespace lockstep::inspect::ptx
