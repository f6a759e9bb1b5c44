find_package(Boost 1.81 REQUIRED)

rea_library(rea_decompiler rea_ipc Boost::headers)
