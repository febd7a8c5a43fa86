add_doctest(sim_test simulator)
