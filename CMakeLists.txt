cmake_minimum_required(VERSION 3.25)
project(rea VERSION 3.0.0 LANGUAGES C CXX
        DESCRIPTION "Investigate software you did not write, through confined workers")

include(.cmake/toolchain.cmake)
include(.cmake/targets.cmake)
find_package(Boost 1.81 CONFIG REQUIRED)

add_subdirectory(ipc)
add_subdirectory(policy)
add_subdirectory(broker)
add_subdirectory(workers)
add_subdirectory(cli)

include(.cmake/package.cmake)

option(REA_TESTS "Build the tests" ON)
if(REA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
