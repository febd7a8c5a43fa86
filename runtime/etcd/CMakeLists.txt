add_layer(etcd USES journal security PRIVATE proto_etcd lib::grpc fmt::fmt)
