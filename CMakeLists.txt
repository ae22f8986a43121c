cmake_minimum_required(VERSION 3.20)
project(boscage LANGUAGES CXX)

option(BUILD_TESTING "Build the C++ unit tests" ON)
option(BOSCAGE_PYTHON "Build the Python module" OFF)
option(BOSCAGE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BOSCAGE_SIMULATE_CORES "Replace threads by the simulation that bench/cores.py runs" OFF)

# Clang 14 and 15 cannot compile libstdc++'s views or subranges, so the code uses neither.
if(MSVC)
  message(FATAL_ERROR "Visual C++ cannot compile Boscage. Install a wheel: docs/installing.md says how to get one.")
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "Boscage needs g++ 12 or clang 14, or newer. Set CXX to one of them.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# A fused multiply-add rounds once, so allowing it would make results depend on the instruction set.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wno-psabi)
if(BOSCAGE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
# On Windows, GCC spills AVX registers to a stack that it has not aligned for them (GCC bug 54412).
if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wa,-muse-unaligned-vector-move)
endif()
include_directories(cpp)

if(APPLE)
  # Apple's compiler comes without OpenMP, and Homebrew keeps its own off the search path.
  list(APPEND CMAKE_PREFIX_PATH "$ENV{HOMEBREW_PREFIX}/opt/libomp" /opt/homebrew/opt/libomp)
endif()
find_package(OpenMP)
if(NOT OpenMP_FOUND)
  message(FATAL_ERROR "Boscage needs OpenMP. Get it, and then install again:\n"
                      "  macOS:            brew install libomp\n"
                      "  clang on Debian:  apt install libomp-dev")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cpp/*.simd.cpp)
file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${kernels} ${bindings})
if(BOSCAGE_SIMULATE_CORES)
  list(TRANSFORM sources REPLACE "cpp/base/team.cpp$" "bench/simulated_team.cpp")
endif()

add_library(boscage STATIC ${sources})
target_link_libraries(boscage PUBLIC OpenMP::OpenMP_CXX)

# Every kernel source is compiled once for each instruction set; base/isa.h picks one at run time.
function(add_kernels isa vector_bytes)
  add_library(kernels_${isa} OBJECT ${kernels})
  target_compile_definitions(kernels_${isa} PRIVATE BOSCAGE_ISA=${isa} BOSCAGE_VECTOR_BYTES=${vector_bytes})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN})
  target_sources(boscage PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()
# On x86, GCC interleaves independent chains of arithmetic only when asked.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(cpp/loss/pointwise.simd.cpp PROPERTIES COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()
add_kernels(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mbmi -mbmi2 -mpopcnt)
  add_kernels(avx2 32 ${avx2})
  add_kernels(avx512 64 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -mavx512vbmi2)
endif()

if(BOSCAGE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_compile_options(_core PRIVATE -O1)  # Glue only, and the slowest part to compile.
  target_link_libraries(_core PRIVATE boscage)
  if(APPLE)
    set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)  # where OpenMP was found
  endif()
  install(TARGETS _core DESTINATION boscage)
endif()

if(BUILD_TESTING)
  enable_testing()
  file(GLOB tests CONFIGURE_DEPENDS tests/cpp/*_test.cpp)
  foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE -O1)
    target_link_libraries(${name} PRIVATE boscage)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
