add_layer(journal USES storage PRIVATE proto_journal lib::crypto)
