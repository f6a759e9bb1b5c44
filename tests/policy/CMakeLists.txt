rea_unit_tests(rea_policy)
