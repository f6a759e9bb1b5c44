# The grammars are generated C from the packages in .ci/grammars.
add_library(rea_grammars STATIC)
foreach(language javascript python bash)
  set(grammar ${PROJECT_SOURCE_DIR}/build/grammars/tree-sitter-${language})
  if(NOT EXISTS ${grammar}/src/parser.c)
    message(FATAL_ERROR "The grammar of ${language} is not in ${grammar}. Run ./dev build, which fetches it.")
  endif()
  target_sources(rea_grammars PRIVATE ${grammar}/src/parser.c ${grammar}/src/scanner.c)
  install(FILES ${grammar}/LICENSE DESTINATION share/doc/rea/licences RENAME tree-sitter-${language})
endforeach()
# Their assertions fail on scripts that are merely malformed.
target_compile_options(rea_grammars PRIVATE -w -DNDEBUG $<$<CONFIG:Release>:-O2>)

find_library(STATIC_tree_sitter libtree-sitter.a REQUIRED)
rea_library(rea_scripts rea_ipc)
target_link_libraries(rea_scripts PRIVATE rea_grammars ${STATIC_tree_sitter})
# For the layout of a grammar, which newer releases of the library keep private.
target_include_directories(rea_scripts SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/build/grammars/tree-sitter-bash/src)
# See wide_nodes.cpp. Nothing else names that file's functions before tree-sitter does.
foreach(function ts_subtree_new_node ts_subtree_new_error_node)
  target_link_options(rea_scripts INTERFACE LINKER:--wrap=${function},--undefined=__wrap_${function})
endforeach()
