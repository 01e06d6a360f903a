cmake_minimum_required(VERSION 3.20)
project(journal C CXX)

include(CheckSymbolExists)
check_symbol_exists(strdup string.h HAVE_STRDUP)
if(NOT HAVE_STRDUP)
  message(FATAL_ERROR "a probe failed")
endif()
find_package(Threads REQUIRED)

add_library(journal STATIC journal.cpp native.c)
set_source_files_properties(native.c PROPERTIES COMPILE_OPTIONS -fno-lto)
add_executable(app main.cpp)
target_link_libraries(app journal Threads::Threads)
