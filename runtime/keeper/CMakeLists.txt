# What the node links. It brings its own Protobuf runtime.
add_layer(keeper EXCLUDE "/keeper/program/" USES proto_keeper)

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS program/*.cpp)
list(FILTER program_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(keeper_program STATIC ${program_sources})
target_link_libraries(keeper_program PUBLIC keeper lib::crypto)

add_executable(troupe-keeper program/main.cpp)
target_link_libraries(troupe-keeper PRIVATE keeper_program proto_keeper lib::protobuf_lite)
target_link_options(troupe-keeper PRIVATE -static)
