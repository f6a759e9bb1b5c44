rea_library(rea_broker rea_policy)
target_link_libraries(rea_broker PRIVATE Boost::headers)
rea_not_hot(rea_broker)
set_source_files_properties(launch/owned_process.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # configures Boost

rea_program(rea rea_broker)
set_target_properties(rea PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS rea DESTINATION bin)
