add_messages(proto_echo FILES echo.proto USES lib::protobuf)
add_messages(proto_echo_service SERVICES FILES echo.proto USES proto_echo lib::grpc)
add_doctest(security_test transport proto_echo_service)
