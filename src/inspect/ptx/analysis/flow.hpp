// The control-flow graph of a function, with its dominators, its loops, and what each branch decides.
#pragma once

#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

struct block {
  int begin = 0, end = 0;  ///< instructions
  /// Of a conditional branch: first where it leads, then what follows it.
  std::vector<int> successors;
  std::vector<int> predecessors;  ///< reachable ones
  int rank = none;                ///< in `order`; `none` if it is unreachable
  int dominator = none;
  int post_dominator = none;    ///< `none` if no path from it returns
  int loop = none;              ///< the innermost
  std::vector<int> decided_by;  ///< its control dependences: the blocks whose branches decide whether it runs
  int entered = 0, left = 0;    ///< the times of a depth-first search of the dominator tree
};

struct loop {
  int header = none;
  int parent = none;
  std::vector<int> blocks;   ///< by rank, with those of inner loops
  std::vector<int> latches;  ///< that lead back to the header
  std::vector<int> exits;    ///< its blocks with a successor outside it
};

/// The first block is an empty entry and the last an empty exit. A path that ends in `trap` does not reach the exit,
/// so a failed assertion decides nothing.
struct flow_graph {
  explicit flow_graph(const function& code);

  std::vector<block> blocks;
  std::vector<int> block_of;    ///< for each instruction
  std::vector<int> order;       ///< reverse postorder
  std::vector<loop> loops;      ///< outer before inner, and else in the order of the text
  bool is_irreducible = false;  ///< one with several entries, which is not among the loops

  [[nodiscard]] int exit() const { return static_cast<int>(blocks.size()) - 1; }
  [[nodiscard]] bool dominates(int above, int below) const {
    return blocks[above].entered <= blocks[below].entered && blocks[below].left <= blocks[above].left;
  }
  /// Whether `inner` is `outer` or lies in it. `none` is the whole function.
  [[nodiscard]] bool encloses(int outer, int inner) const {
    while (inner > outer) inner = loops[inner].parent;
    return inner == outer;
  }
  [[nodiscard]] bool in_loop(int loop, int block) const { return encloses(loop, blocks[block].loop); }
  [[nodiscard]] bool is_header(int block) const {
    return blocks[block].loop != none && loops[blocks[block].loop].header == block;
  }
  [[nodiscard]] int loop_of(int instruction) const { return blocks[block_of[instruction]].loop; }

  /// The blocks whose branches decide whether these run, directly or not, nearest first. It keeps to those that
  /// `within` dominates.
  [[nodiscard]] std::vector<int> deciders(std::span<const int> of, int within) const;
};

}  // namespace lockstep::inspect::ptx
