add_layer(transport USES security lib::grpc)

# Holds gRPC to TLS 1.3; see tls.cpp.
target_link_options(transport INTERFACE LINKER:--wrap=_Z24grpc_get_tsi_tls_version16grpc_tls_version
                                        LINKER:--undefined=__wrap__Z24grpc_get_tsi_tls_version16grpc_tls_version)
