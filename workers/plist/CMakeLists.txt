rea_library(rea_plist rea_streams)
rea_use(rea_plist PUBLIC libplist-2.0)
