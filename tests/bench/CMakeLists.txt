add_executable(bench client.cpp)
target_link_libraries(bench PRIVATE transport proto_services)
