rea_worker(hopper rea_engine)

# The worker carries the script that it hands to Hopper.
file(READ bridge.py bridge)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bridge.py)
file(CONFIGURE OUTPUT bridge_source.cpp @ONLY CONTENT [[
#include "workers/hopper/bridge_source.h"
const std::string_view rea::hopper::bridge_source = R"python(@bridge@)python";
]])
target_sources(rea_hopper PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bridge_source.cpp)
