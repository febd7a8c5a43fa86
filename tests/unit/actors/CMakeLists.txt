add_doctest(actors_test actors)
