# cmake -S . -B build -DPTX=/path/to/ptx && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(render C)

include(Ptxkit.cmake)

ptxkit_add_library(mandelbrot
  SOURCES ../mandelbrot/complex.ptx ../mandelbrot/orbit.ptx ../mandelbrot/render.ptx
  OPTIONS --arch sm_80,sm_90)

add_executable(render render.c)
target_link_libraries(render PRIVATE mandelbrot ${CMAKE_DL_LIBS})
