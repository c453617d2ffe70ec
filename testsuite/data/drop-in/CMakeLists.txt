# An ordinary project, which knows nothing of ptxkit.
cmake_minimum_required(VERSION 3.25)
project(drop_in CUDA)

set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
include_directories(.)

add_library(callee STATIC basic/callee.cu)
add_executable(with_static basic/main.cu)
target_link_libraries(with_static PRIVATE callee m)

add_library(library SHARED library/library.cu)
add_executable(with_shared library/main.cu)
target_link_libraries(with_shared PRIVATE library)
