target_sources(lockstep PRIVATE
  assign.cpp checks.cpp creation.cpp elementwise.cpp handle.cpp host.cpp loops.cpp print.cpp promotion.cpp random.cpp
  recorder.cpp reductions.cpp scope.cpp sharing.cpp shortcut.cpp tape.cpp trace.cpp views.cpp)
