add_doctest(storage_test storage)
