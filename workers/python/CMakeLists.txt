rea_library(rea_python rea_bytecode)
