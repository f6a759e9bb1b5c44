find_package(Boost 1.81 REQUIRED)
find_package(BZip2 REQUIRED)

rea_worker(artifact)
target_link_libraries(rea_artifact PRIVATE Boost::headers BZip2::BZip2)
rea_use(rea_artifact PRIVATE libarchive libdeflate libisal liblzma libzstd libplist-2.0)
