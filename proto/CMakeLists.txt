# The keeper is a small static program, so its messages use the lite runtime, which its user links.
add_messages(proto_keeper FILES keeper.proto)
add_messages(proto_workflow FILES workflow.proto USES lib::protobuf)
add_messages(proto_settings FILES settings.proto USES lib::protobuf)
add_messages(proto_admin FILES admin.proto operations.proto USES proto_settings)
add_messages(proto_kernel FILES kernel.proto USES lib::protobuf)
add_messages(proto_journal FILES journal.proto USES lib::protobuf)
add_messages(proto_etcd FILES etcd.proto USES lib::protobuf)
add_messages(proto_actors
  FILES assignment.proto cluster.proto group.proto job.proto link.proto node.proto run.proto scheduler.proto
        worker.proto
  USES proto_admin proto_kernel proto_workflow)
add_messages(proto_services SERVICES FILES admin.proto node.proto USES proto_actors lib::grpc)
add_messages(proto_vault FILES vault.proto USES proto_admin proto_kernel proto_workflow)
