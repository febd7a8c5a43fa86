add_layer(formats USES proto_settings proto_workflow lib::re2 lib::yaml lib::utf8proc fmt::fmt)
