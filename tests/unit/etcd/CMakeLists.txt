# The transport holds every gRPC connection of a node to TLS 1.3, so it must do so here too.
add_doctest(etcd_test etcd transport)
