rea_worker(content)
rea_use(rea_content PRIVATE re2 libplist-2.0 libarchive libcrypto)
