rea_worker(content rea_streams)
rea_use(rea_content PRIVATE re2 libplist-2.0)
set_target_properties(rea-content-worker PROPERTIES PARSES_CERTIFICATES ON)
