add_library(actors INTERFACE)
