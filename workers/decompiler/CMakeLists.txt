rea_library(rea_decompiler rea_ipc Boost::headers)
