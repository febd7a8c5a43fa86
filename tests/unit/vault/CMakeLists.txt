add_doctest(vault_test simulator vault)
