rea_worker(capture Boost::headers)
# Beast takes minutes to optimize fully, and replay is nowhere near a hot path.
set_source_files_properties(replay_server.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-inline")

# Runs inside the sandbox, as one of the program's commands, where no sanitizer can.
add_executable(rea-capture-shim shim/main.cpp)
target_include_directories(rea-capture-shim PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(rea-capture-shim PRIVATE -fno-sanitize=all)
target_link_options(rea-capture-shim PRIVATE -fno-sanitize=all)
set_target_properties(rea-capture-shim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${REA_WORKER_FOLDER})
add_dependencies(rea-capture-worker rea-capture-shim)
install(TARGETS rea-capture-shim DESTINATION libexec/rea)
