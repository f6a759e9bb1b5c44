# Each NAME_fuzz.cpp is a libFuzzer target with its seeds in corpus/NAME. `./dev fuzz NAME` explores;
# every other build links it to a plain driver that replays the corpus as a test.

add_library(fuzz_replay STATIC replay.cpp)

function(rea_fuzz_target name)
  add_executable(${name}_fuzz ${name}_fuzz.cpp)
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
  if(REA_SANITIZE MATCHES "fuzzer-no-link")
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name}_fuzz PRIVATE fuzz_replay)
    add_test(NAME fuzz/${name} COMMAND ${name}_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endfunction()

rea_fuzz_target(worker_reply rea_broker)
rea_fuzz_target(bundle rea_broker)
rea_fuzz_target(canonical_json rea_broker)
rea_fuzz_target(workspace rea_broker)
rea_fuzz_target(inventory_page rea_broker)
rea_fuzz_target(mcp_stream rea_broker)
rea_fuzz_target(zip_directory rea_artifact)
rea_fuzz_target(asar_header rea_artifact)
rea_fuzz_target(deflate64 rea_artifact)
rea_fuzz_target(package rea_artifact rea_broker)
rea_fuzz_target(capture_record rea_broker)
rea_fuzz_target(code_signature rea_apple)
rea_fuzz_target(content rea_content)
