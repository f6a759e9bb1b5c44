find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt REQUIRED)

rea_library(rea_ipc nlohmann_json::nlohmann_json fmt::fmt Threads::Threads)
rea_schemas(rea_ipc)
rea_use(rea_ipc PUBLIC capnp-rpc libcrypto icu-uc icu-i18n)
target_include_directories(rea_ipc PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(rea_ipc SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS REA_VERSION="${PROJECT_VERSION}")
