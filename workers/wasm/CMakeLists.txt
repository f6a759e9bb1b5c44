rea_library(rea_wasm rea_bytecode)
