add_layer(keeper EXCLUDE "/main\\.cpp$" USES proto_keeper lib::crypto)
