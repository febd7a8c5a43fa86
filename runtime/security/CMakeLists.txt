add_layer(security USES lib::crypto)
