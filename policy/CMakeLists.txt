rea_library(rea_policy rea_ipc)
