// The names of one function. Braces open a scope, in which inline PTX declares its own registers and labels.
#pragma once

#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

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
    int scope = none;  ///< twice its index, plus one for a family; `none` in an empty slot
    int symbol = none;
    const data_type* family_type = nullptr;
  };

  [[nodiscard]] entry& slot(int scope, std::string_view name);
  entry& insert(int scope, std::string_view name);
  [[nodiscard]] int find_declared(std::string_view name);
  int add(int scope, const symbol& added);

  function* function_ = nullptr;
  const module* module_ = nullptr;
  std::vector<scope> scopes_;
  int current_ = 0;
  std::vector<entry> table_;  ///< open addressing: a node for each register would take most of the parser's time
  std::size_t used_ = 0;
  std::vector<std::pair<int, int>> pending_;  ///< unknown symbols, each with the scope of its use
};

}  // namespace lockstep::inspect::ptx
