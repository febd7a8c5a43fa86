add_layer(entity USES journal proto_kernel PRIVATE caf_core spdlog::spdlog)
