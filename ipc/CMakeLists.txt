find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt REQUIRED)

rea_library(rea_ipc nlohmann_json::nlohmann_json fmt::fmt Threads::Threads)
rea_schemas(rea_ipc)
rea_use(rea_ipc PUBLIC icu-uc icu-i18n)
# Loading these would be half of the time that a worker takes to start. Of libcrypto this takes only
# SHA-256: the workers that parse certificates link the shared library, which gets the system's updates.
rea_use_statically(rea_ipc capnp-rpc capnp kj-async kj crypto)
target_include_directories(rea_ipc PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(rea_ipc SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS REA_VERSION="${PROJECT_VERSION}")
