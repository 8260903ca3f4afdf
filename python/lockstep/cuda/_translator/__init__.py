"""From a Python function to the source of a Lockstep kernel.

Types and code come from one walk of the syntax tree, in which each expression gives a value: its C++ and its type.

| Module | Job |
| --- | --- |
| `source` | finds the tree, and points at Python lines in errors |
| `values`, `promotion` | what an expression can be, and Numba's rules for mixing types |
| `body` | one function's C++: lines, temporaries, and variables where paths meet |
| `operators`, `indexing`, `printing` | the C++ for each |
| `library`, `intrinsics` | tables of what a kernel may call: Python's functions, and `cuda`'s |
| `expressions`, `statements` | the walk |
| `signatures` | Numba's explicit signatures |
| `program` | a kernel with its device functions and tables |

"""
