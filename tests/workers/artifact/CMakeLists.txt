rea_unit_tests(rea_artifact)
rea_use(workers_artifact_test PRIVATE zlib)
