rea_test_program(print_methods print_methods.cpp rea_jvm)
