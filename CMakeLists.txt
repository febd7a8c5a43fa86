cmake_minimum_required(VERSION 3.25)
project(troupe VERSION 0.1.0 LANGUAGES CXX)

include(cmake/toolchain.cmake)
include(cmake/libraries.cmake)
include(cmake/layer.cmake)
include(cmake/messages.cmake)

# A layer may use only those before it.
add_subdirectory(proto)
add_subdirectory(formats)
add_subdirectory(storage)
add_subdirectory(runtime)
add_subdirectory(actors)
add_subdirectory(cli)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
