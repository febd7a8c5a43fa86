add_layer(entity USES journal proto_kernel spdlog::spdlog PRIVATE caf_core)
