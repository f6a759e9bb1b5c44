rea_library(rea_sandbox rea_ipc)
rea_use(rea_sandbox PUBLIC libseccomp)
