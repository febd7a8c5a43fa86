add_doctest(node_test cli)
