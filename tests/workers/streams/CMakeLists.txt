rea_unit_tests(rea_streams)
rea_use(workers_streams_test PRIVATE zlib)
