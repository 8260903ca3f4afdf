target_sources(lockstep PRIVATE scans.cpp scatter.cpp searching.cpp selection.cpp sorting.cpp support.cpp)
