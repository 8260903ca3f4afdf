# Every fma in this file is written out, so the vectoriser has nothing to fuse.
set_source_files_properties(host.cpp TARGET_DIRECTORY lockstep PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
