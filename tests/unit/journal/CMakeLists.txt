# Takes only the simulator's log and store, so that it builds without the entities.
add_doctest(journal_test journal)
target_sources(journal_test PRIVATE ../../sim/memory_log.cpp)
target_include_directories(journal_test PRIVATE ${CMAKE_BINARY_DIR}/include/simulator)
