rea_library(rea_android rea_streams)
rea_use(rea_android PRIVATE expat)
