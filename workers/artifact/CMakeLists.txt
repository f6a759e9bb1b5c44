find_package(BZip2 REQUIRED)

rea_worker(artifact)
target_link_libraries(rea_artifact PRIVATE BZip2::BZip2)
rea_use(rea_artifact PRIVATE libarchive libdeflate libisal liblzma libzstd libplist-2.0)
