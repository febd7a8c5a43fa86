add_layer(cli EXCLUDE "/main\\.cpp$" USES actors formats keeper security transport proto_services lib::archive lib::re2 fmt::fmt)

add_executable(troupe main.cpp)
target_link_libraries(troupe PRIVATE cli)
set_source_files_properties(main.cpp node/host.cpp PROPERTIES COMPILE_DEFINITIONS TROUPE_VERSION="${PROJECT_VERSION}")
# CLI11 takes far longer to optimise than it ever runs.
target_compile_options(troupe PRIVATE -O1)
# A position-independent program would apply all its relocations at every start.
target_link_options(troupe PRIVATE -no-pie)
if(TARGET troupe-keeper)
  add_dependencies(troupe troupe-keeper)
endif()
