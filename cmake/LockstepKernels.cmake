# lockstep_add_executable and lockstep_target_kernels; docs/building.md describes them.
#
# nvcc, or Clang for AMD's GPUs, runs as a custom command. CMake's CUDA language would have to be enabled in the caller's top directory, which
# neither a function nor a fetched project can do.
include_guard(GLOBAL)

option(LOCKSTEP_CUDA "Compile kernels for NVIDIA GPUs if nvcc is installed" ON)

# lockstep_add_executable(<name> [FAST_MATH] <file>...)
function(lockstep_add_executable name)
  add_executable(${name})
  lockstep_target_kernels(${name} ${ARGN})
endfunction()

# lockstep_target_kernels(<target> [FAST_MATH] <file>...)
function(lockstep_target_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg FAST_MATH "" "")
  if(NOT TARGET ${target} OR NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "lockstep_target_kernels(${target}): give an existing target, then the files that launch kernels")
  endif()

  # Through the properties, since target_link_libraries would bind the caller to its keyword form.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES Lockstep::lockstep)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:Lockstep::lockstep>)
  set_target_properties(${target} PROPERTIES LOCKSTEP_FLAGS_PER_FILE ON)

  # Deferred, so that options and architectures set after this call count too.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _lockstep_add_kernels ${target} ${arg_FAST_MATH}
                                           [==[${arg_UNPARSED_ARGUMENTS}]==])")
endfunction()

function(_lockstep_add_kernels target fast_math files)
  include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LockstepFlags.cmake)

  if(fast_math)
    set(host_flags ${LOCKSTEP_HOST_FAST_FLAGS})
    set(nvcc_flags ${LOCKSTEP_NVCC_FLAGS} ${LOCKSTEP_NVCC_FAST_FLAGS})
  else()
    set(host_flags ${LOCKSTEP_HOST_EXACT_FLAGS})
    set(nvcc_flags ${LOCKSTEP_NVCC_FLAGS} ${LOCKSTEP_NVCC_EXACT_FLAGS})
    _lockstep_guard_vectoriser(host_flags ${target})
  endif()

  get_target_property(amd_architectures ${target} HIP_ARCHITECTURES)
  if(amd_architectures STREQUAL amd_architectures-NOTFOUND)
    set(amd_architectures "${CMAKE_HIP_ARCHITECTURES}")
  endif()
  set(nvcc "")
  if(amd_architectures)
    _lockstep_find_hip()
    set(gpu_runtime ${LOCKSTEP_HIP_LIBRARY})
  else()
    _lockstep_find_cuda()
    set(gpu_runtime ${cudart})
  endif()
  if(nvcc OR amd_architectures)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${gpu_runtime})
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:${gpu_runtime}>)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()

  foreach(file IN LISTS files)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    if(file MATCHES "\\.(h|hh|hpp|cuh)$")
      target_sources(${target} PRIVATE "${file}")
    elseif(amd_architectures AND file MATCHES "\\.cu$")
      message(FATAL_ERROR "lockstep_target_kernels(${target}): ${file} is CUDA, which ${amd_architectures} cannot run. "
                          "Mark its kernels with LS_FN in a .cpp file, or set the target's HIP_ARCHITECTURES to OFF.")
    elseif(nvcc OR amd_architectures)
      _lockstep_compile_for_gpu(${target} "${file}")
    elseif(file MATCHES "\\.cu$")
      message(FATAL_ERROR "lockstep_target_kernels(${target}): ${file} needs nvcc, which was not found or is turned "
                          "off. Install the CUDA toolkit, or set CUDAToolkit_ROOT and LOCKSTEP_CUDA=ON.")
    else()
      target_sources(${target} PRIVATE "${file}")
      set(own ${host_flags} "$<$<NOT:$<COMPILE_FEATURES:cxx_std_20>>:-std=c++20>")
      # A file's properties hold for every target that has it.
      list(TRANSFORM own REPLACE ".+" "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:\\0>")
      set_property(SOURCE "${file}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${own})
    endif()
  endforeach()
endfunction()

# Makes C++20 and exact arithmetic usage requirements of the library, except for targets that name their kernel files.
function(_lockstep_export_flags library)
  include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LockstepFlags.cmake)
  set(wanted "$<NOT:$<BOOL:$<TARGET_PROPERTY:LOCKSTEP_FLAGS_PER_FILE>>>")
  target_compile_features(${library} PUBLIC "$<${wanted}:cxx_std_20>")
  target_compile_options(${library} PUBLIC "$<$<AND:$<COMPILE_LANGUAGE:CXX>,${wanted}>:${LOCKSTEP_HOST_EXACT_FLAGS}>")
endfunction()

# Appends to a list what a GCC that fuses by mistake needs, if the target's flags may give it FMA.
function(_lockstep_guard_vectoriser list target)
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" release "${CMAKE_CXX_COMPILER_VERSION}")
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR NOT release IN_LIST LOCKSTEP_FUSING_GCC_VERSIONS)
    return()
  endif()
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  get_target_property(options ${target} COMPILE_OPTIONS)
  if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64
     OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${config}} ${options}" MATCHES "-m(arch|fma|avx512)")
    set(${list} ${${list}} ${LOCKSTEP_FUSING_GCC_FLAGS} PARENT_SCOPE)
  endif()
endfunction()

# Sets `nvcc` to the compiler's path, or to nothing, and `cudart` to the runtime that its objects need.
macro(_lockstep_find_cuda)
  set(nvcc "")
  if(LOCKSTEP_CUDA)
    find_package(CUDAToolkit 12 QUIET)
    if(CUDAToolkit_FOUND)
      set(nvcc "${CUDAToolkit_NVCC_EXECUTABLE}")
    endif()
  endif()
  set(cudart CUDA::cudart_static)
  if(CMAKE_CUDA_RUNTIME_LIBRARY MATCHES "^(Shared|SHARED|shared)$")
    set(cudart CUDA::cudart)
  endif()
endmacro()

# Whether a Clang is new enough for AMD's GPUs, and has their linker.
function(_lockstep_compiles_for_amd result clang)
  execute_process(COMMAND ${clang} -dumpversion OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND ${clang} -print-prog-name=lld OUTPUT_VARIABLE lld OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT version VERSION_GREATER_EQUAL LOCKSTEP_OLDEST_HIP_CLANG OR NOT EXISTS "${lld}")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets LOCKSTEP_HIPCXX and LOCKSTEP_HIP_LIBRARY in the cache, to what is found. LockstepFlags.cmake must be included.
function(_lockstep_look_for_hip)
  find_program(LOCKSTEP_HIPCXX NAMES ${CMAKE_HIP_COMPILER} $ENV{LOCKSTEP_HIPCXX} $ENV{HIPCXX} ${LOCKSTEP_HIP_COMPILERS}
               HINTS $ENV{ROCM_PATH}/llvm/bin /opt/rocm/llvm/bin VALIDATOR _lockstep_compiles_for_amd
               DOC "The clang++ that compiles kernels for AMD's GPUs")
  find_library(LOCKSTEP_HIP_LIBRARY amdhip64 HINTS $ENV{ROCM_PATH}/lib /opt/rocm/lib DOC "AMD's HIP runtime")
endfunction()

function(_lockstep_find_hip)
  _lockstep_look_for_hip()
  if(NOT LOCKSTEP_HIPCXX OR NOT LOCKSTEP_HIP_LIBRARY)
    message(FATAL_ERROR "Kernels for ${amd_architectures} need Clang ${LOCKSTEP_OLDEST_HIP_CLANG} or later with its lld "
                        "(${LOCKSTEP_HIPCXX}) and libamdhip64 (${LOCKSTEP_HIP_LIBRARY}). Install ROCm, or set those two.")
  endif()
endfunction()

# The compute capabilities of this machine's GPUs, such as 90; none if it has none.
function(_lockstep_local_architectures out)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE text RESULT_VARIABLE failed ERROR_QUIET)
  set(found "")
  if(NOT failed)
    string(REPLACE "." "" text "${text}")
    string(REGEX MATCHALL "[0-9]+" found "${text}")
    list(REMOVE_DUPLICATES found)
  endif()
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

# What to build for, in the notation of CMAKE_CUDA_ARCHITECTURES, given what the project asked for.
function(_lockstep_architectures out asked)
  if(asked STREQUAL "")
    set(asked "$ENV{CUDAARCHS}")
  endif()
  if(asked STREQUAL "")
    include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LockstepFlags.cmake)
    execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
    foreach(architecture IN LISTS LOCKSTEP_COMMON_ARCHITECTURES)
      if(known MATCHES "sm_${architecture}\n")
        list(APPEND asked ${architecture}-real)
        set(newest ${architecture})
      endif()
    endforeach()
    list(APPEND asked ${newest}-virtual)
  endif()
  set(${out} "${asked}" PARENT_SCOPE)
endfunction()

function(_lockstep_gencode_flags out target)
  get_target_property(asked ${target} CUDA_ARCHITECTURES)
  if(NOT asked)
    set(asked "${CMAKE_CUDA_ARCHITECTURES}")
  endif()
  _lockstep_architectures(architectures "${asked}")
  set(flags "")
  foreach(architecture IN LISTS architectures)
    if(architecture MATCHES "^(native|all|all-major)$")
      list(APPEND flags -arch=${architecture})
    elseif(architecture MATCHES "^([0-9]+[af]?)(-real|-virtual)?$")
      if(NOT CMAKE_MATCH_2 STREQUAL -virtual)
        list(APPEND flags -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
      endif()
      if(NOT CMAKE_MATCH_2 STREQUAL -real)
        list(APPEND flags -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
      endif()
    elseif(architecture)
      message(FATAL_ERROR "lockstep_target_kernels(${target}): '${architecture}' is no CUDA architecture. "
                          "Write CMAKE_CUDA_ARCHITECTURES like 86;90-real, or as native, all or all-major.")
    endif()
  endforeach()
  set(${out} ${flags} PARENT_SCOPE)
endfunction()

# These two set `compile` to a compiler with its flags. The first also spells the flags in `host` for nvcc.
function(_lockstep_nvcc_command target)
  set(host_compiler "${CMAKE_CXX_COMPILER}")
  if(CMAKE_CUDA_HOST_COMPILER)
    set(host_compiler "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  separate_arguments(cuda_flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS}")
  _lockstep_gencode_flags(gencode ${target})
  set(compile ${nvcc} -ccbin ${host_compiler} ${cuda_flags} ${nvcc_flags} ${gencode} PARENT_SCOPE)
  # The inner quotes keep nvcc from splitting a flag at its commas.
  set(host "-Xcompiler=\"$<JOIN:${host},\";-Xcompiler=\">\"" PARENT_SCOPE)
endfunction()

function(_lockstep_clang_command target)
  foreach(architecture IN LISTS amd_architectures)
    if(NOT architecture MATCHES "^(gfx[0-9].*|native)$")
      message(FATAL_ERROR "lockstep_target_kernels(${target}): '${architecture}' is no AMD architecture. "
                          "Write CMAKE_HIP_ARCHITECTURES like gfx90a;gfx1100, or as native.")
    endif()
  endforeach()
  list(TRANSFORM amd_architectures PREPEND --offload-arch=)
  execute_process(COMMAND ${LOCKSTEP_HIPCXX} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(hip_flags UNIX_COMMAND "${CMAKE_HIP_FLAGS}")
  # The host's flags may be meant for GCC.
  set(compile ${LOCKSTEP_HIPCXX} ${LOCKSTEP_HIP_FLAGS} -isystem ${resources}/include -Wno-unknown-warning-option
              ${hip_flags} ${amd_architectures} PARENT_SCOPE)
endfunction()

# Adds to the target an object made from the file. Reads nvcc or amd_architectures, and the flags, from its caller.
function(_lockstep_compile_for_gpu target file)
  cmake_path(GET file FILENAME name)
  string(MD5 unique "${file}")
  string(SUBSTRING ${unique} 0 8 unique)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.kernels/$<CONFIG>")
  set(object "${folder}/${name}.${unique}.o")

  separate_arguments(host UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  foreach(config IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    string(TOUPPER ${config} config)
    separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS_${config}}")
    list(APPEND host "$<$<CONFIG:${config}>:${flags}>")
  endforeach()
  list(APPEND host "$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>" -fPIC ${host_flags})
  # The code that nvcc hands to the host compiler is not pedantic, and the standard is nvcc's to pass on.
  set(host "$<FILTER:${host},EXCLUDE,^(-W?pedantic.*|-std=.*|SHELL:.*|)$>")

  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(includes "$<FILTER:${includes},EXCLUDE,^/usr/include/?$>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  if(nvcc)
    _lockstep_nvcc_command(${target})
  else()
    _lockstep_clang_command(${target})
  endif()

  add_custom_command(
    OUTPUT "${object}"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${folder}"
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${compile} "${host}" "-I$<JOIN:${includes},;-I>"
            "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
            -MD -MF "${object}.d" -c "${file}" -o "${object}"
    DEPENDS "${file}"
    DEPFILE "${object}.d"
    COMMENT "Building kernels ${name} of ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${object}")

  # The target may list the file too, and must not compile it a second time.
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${base}" NORMALIZE OUTPUT_VARIABLE absolute)
    if(absolute STREQUAL file)
      list(REMOVE_ITEM sources "${source}")
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES SOURCES "${sources}")
endfunction()
