target_sources(lockstep PRIVATE builder.cpp complex_math.cpp graph.cpp layout.cpp math_calls.cpp meaning.cpp ops.cpp reduction.cpp types.cpp
                                walk.cpp)
# The strided copies are the slow lane of every CPU kernel; -O2 does not vectorise them.
set_source_files_properties(walk.cpp TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -O3)
