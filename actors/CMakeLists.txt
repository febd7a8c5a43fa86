add_layer(actors USES proto_actors proto_services formats entity keeper transport)
