add_messages(proto_probe FILES probe.proto USES proto_kernel)
add_doctest(kernel_test simulator proto_probe)
