# The simulator is a library, which the unit tests of the kernel use too.
add_layer(simulator EXCLUDE "/scenarios/" USES actors)
target_compile_options(simulator PRIVATE -O1)

add_subdirectory(scenarios)
