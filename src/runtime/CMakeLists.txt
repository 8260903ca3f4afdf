target_sources(lockstep PRIVATE error.cpp)
