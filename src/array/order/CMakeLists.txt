target_sources(lockstep PRIVATE
  histograms.cpp packing.cpp quantiles.cpp scans.cpp scatter.cpp searching.cpp selection.cpp sets.cpp sorting.cpp
  support.cpp)
