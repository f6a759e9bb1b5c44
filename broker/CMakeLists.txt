find_package(Boost 1.81 REQUIRED)

rea_library(rea_broker rea_policy)
target_link_libraries(rea_broker PRIVATE Boost::headers)
