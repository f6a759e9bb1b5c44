find_package(Boost 1.81 REQUIRED)

rea_worker(artifact rea_macho rea_plist rea_rpm rea_streams)
target_link_libraries(rea_artifact PRIVATE Boost::headers)
rea_use(rea_artifact PRIVATE libarchive libdeflate libmspack libudfread)
rea_use_re2(rea_artifact PRIVATE)
rea_link_icu(rea-artifact-worker)
