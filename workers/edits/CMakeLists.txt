rea_library(rea_edits rea_ipc)
