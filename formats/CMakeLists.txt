add_layer(formats USES proto_workflow lib::yaml fmt::fmt)
