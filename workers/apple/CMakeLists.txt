rea_worker(apple rea_macho rea_plist)
set_target_properties(rea-apple-worker PROPERTIES PARSES_CERTIFICATES ON)

# For its tables of Mach-O names alone: nothing of LLVM is linked.
find_path(LLVM_HEADERS llvm/BinaryFormat/MachO.def PATHS /usr/include/llvm-19 NO_DEFAULT_PATH REQUIRED)
target_include_directories(rea_apple SYSTEM PRIVATE ${LLVM_HEADERS})
