add_layer(storage USES lib::rocksdb lib::archive lib::crypto fmt::fmt)
