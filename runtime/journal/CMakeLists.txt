add_layer(journal USES storage)
