add_layer(vault USES proto_vault entity security)
