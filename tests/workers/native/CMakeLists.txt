rea_unit_tests(rea_native)
add_subdirectory(semantics)
