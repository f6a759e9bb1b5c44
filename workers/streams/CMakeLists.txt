find_package(BZip2 REQUIRED)

rea_library(rea_streams rea_ipc)
target_link_libraries(rea_streams PRIVATE BZip2::BZip2)
rea_use(rea_streams PRIVATE libdeflate libisal liblz4 liblzma libzstd)
