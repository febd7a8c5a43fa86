add_layer(formats USES proto_workflow lib::yaml lib::utf8proc fmt::fmt)
