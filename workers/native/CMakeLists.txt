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

# Distributions build LLVM with a name for each scheduling class of each processor. Only its debug dumps read
# them, but the loader would patch those 100,000 pointers, in 2.5 MB of pages, at every launch.
find_program(GNU_OBJCOPY objcopy REQUIRED)  # LLVM's, which CMake takes for Clang, lacks the option
set(described_targets ${llvm_libraries})
list(FILTER described_targets INCLUDE REGEX "Desc\\.a$")
foreach(archive IN LISTS described_targets)
  get_filename_component(name ${archive} NAME)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${copy} DEPENDS ${archive} VERBATIM
                     COMMAND ${GNU_OBJCOPY} --remove-relocations=*ModelSchedClassesE ${archive} ${copy})
  list(TRANSFORM llvm_libraries REPLACE "^${archive}$" ${copy})
  list(APPEND copies ${copy})
endforeach()

find_package(Boost 1.81 REQUIRED)

rea_worker(native Boost::headers ${llvm_libraries})
target_sources(rea_native PRIVATE ${copies})
rea_use(rea_native PUBLIC zlib libzstd)
rea_use_re2(rea_native PUBLIC)
target_include_directories(rea_native SYSTEM PRIVATE ${llvm_headers})
