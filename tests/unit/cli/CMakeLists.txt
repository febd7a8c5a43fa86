add_doctest(cli_test cli)
