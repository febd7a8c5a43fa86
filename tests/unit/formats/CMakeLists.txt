add_doctest(formats_test formats)
