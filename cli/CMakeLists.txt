find_package(CLI11 2.1 REQUIRED)

rea_library(rea_cli rea_broker)
target_link_libraries(rea_cli PRIVATE CLI11::CLI11)
# Parsing one command line gains nothing from optimisation, which doubles the time to compile CLI11.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_executable(rea main.cpp)
target_link_libraries(rea PRIVATE rea_cli)
set_target_properties(rea PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(product rea)
install(TARGETS rea DESTINATION bin)
