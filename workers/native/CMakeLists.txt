find_program(LLVM_CONFIG llvm-config-19 REQUIRED)
function(llvm_config result)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output)
  set(${result} ${output} PARENT_SCOPE)
endfunction()

# Only these parts, linked statically: loading the shared libLLVM would slow every launch.
llvm_config(llvm_headers --includedir)
llvm_config(llvm_libraries --link-static --libfiles object demangle
            x86disassembler x86desc aarch64disassembler aarch64desc armdisassembler armdesc)

rea_worker(native ${llvm_libraries})
rea_use(rea_native PUBLIC re2 zlib libzstd)
target_include_directories(rea_native SYSTEM PRIVATE ${llvm_headers})
