"""From Python functions to work on the device.

`element_tracing` runs a function on whole arrays, for `vectorize`. The other modules translate a function into the
source of a kernel. Types and code come from one traversal of the syntax tree, in which each expression gives a
value: its C++ and its type.

| Module | Job |
| --- | --- |
| `source` | finds the tree, and points at Python lines in errors |
| `values`, `promotion` | what an expression can be, and Numba's rules for mixing types |
| `body` | one function's C++: lines, temporaries, and variables where paths meet |
| `operators`, `indexing`, `printing` | the C++ for each |
| `library`, `intrinsics` | tables of what a kernel may call: Python's functions, and `cuda`'s |
| `expressions`, `statements` | the traversal |
| `signatures` | Numba's explicit signatures |
| `program` | a kernel with its device functions and tables |
| `generated`, `headers/` | what is handed to the compiler, and the C++ that it calls |
| `divergence` | marks calls and loops, so that a CPU knows which lanes run together |

"""
