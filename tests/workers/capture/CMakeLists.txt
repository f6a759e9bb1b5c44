rea_unit_tests(rea_capture)
rea_test_program(host_without host_without.cpp PkgConfig::libseccomp)
