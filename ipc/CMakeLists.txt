find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt REQUIRED)

rea_library(rea_ipc nlohmann_json::nlohmann_json fmt::fmt Threads::Threads)
rea_schemas(rea_ipc)

# Loading Cap'n Proto and libcrypto would be half of the time that a worker takes to start. Most programs
# take only SHA-256 from libcrypto. One that parses certificates must get the system's updates to it.
foreach(name capnp-rpc capnp kj-async kj crypto)
  find_library(STATIC_${name} lib${name}.a REQUIRED)
endforeach()
find_library(SHARED_crypto libcrypto.so REQUIRED)
target_link_libraries(rea_ipc PUBLIC ${STATIC_capnp-rpc} ${STATIC_capnp} ${STATIC_kj-async} ${STATIC_kj}
                      $<IF:$<BOOL:$<TARGET_PROPERTY:PARSES_CERTIFICATES>>,${SHARED_crypto},${STATIC_crypto}>)
# What that archive needs in turn: zlib and zstd, on Debian 13.
pkg_check_modules(crypto REQUIRED QUIET libcrypto)
list(REMOVE_ITEM crypto_STATIC_LIBRARIES crypto)
target_link_libraries(rea_ipc PUBLIC ${crypto_STATIC_LIBRARIES})
target_include_directories(rea_ipc PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(rea_ipc SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
# A program may bring its own build of the first, and needs the second only if it links fmt statically.
set_source_files_properties(shared/unicode.cpp shared/fmt_instance.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(shared/version.cpp PROPERTIES COMPILE_DEFINITIONS REA_VERSION="${PROJECT_VERSION}")
