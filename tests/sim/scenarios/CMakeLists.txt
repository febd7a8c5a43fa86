add_doctest(sim_test simulator)
# The linker keeps this program's copy of each template, and the kernel is half as fast on unoptimised strings and maps.
target_compile_options(sim_test PRIVATE -O1)
