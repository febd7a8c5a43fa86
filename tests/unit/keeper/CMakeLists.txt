add_doctest(keeper_test keeper_program proto_keeper lib::protobuf_lite)
add_dependencies(keeper_test troupe-keeper)
