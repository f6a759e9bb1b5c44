rea_library(rea_policy rea_ipc rea_collation)
rea_use(rea_policy PRIVATE tomlplusplus)
