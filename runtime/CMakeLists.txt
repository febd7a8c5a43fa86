add_subdirectory(keeper)
add_layer(runtime EXCLUDE "/runtime/keeper/" USES storage lib::protobuf caf_core spdlog::spdlog)
