add_layer(storage USES lib::rocksdb lib::crypto fmt::fmt)
