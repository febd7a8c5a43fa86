add_subdirectory(vault)
add_layer(actors EXCLUDE "/actors/vault/" USES proto_actors proto_services formats entity etcd keeper transport vault)
