add_layer(transport USES security lib::grpc)

# See tls.cpp.
foreach(function _Z24grpc_get_tsi_tls_version16grpc_tls_version SSL_CTX_set_session_id_context BIO_new_bio_pair)
  target_link_options(transport INTERFACE LINKER:--wrap=${function} LINKER:--undefined=__wrap_${function})
endforeach()
