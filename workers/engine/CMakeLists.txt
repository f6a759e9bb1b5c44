rea_library(rea_engine rea_edits rea_sandbox Boost::headers)
rea_use_re2(rea_engine PUBLIC)
