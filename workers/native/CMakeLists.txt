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

rea_worker(native rea_engine rea_macho rea_streams rea_decompiler Boost::headers ${llvm_libraries})
# Each instruction set has its own Shape, Form and so on.
file(GLOB instruction_sets machine/*.cpp)
set_source_files_properties(${instruction_sets} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
rea_use(rea_native PUBLIC zlib libzstd)
rea_use_re2(rea_native PUBLIC)
target_include_directories(rea_native SYSTEM PRIVATE ${llvm_headers})
