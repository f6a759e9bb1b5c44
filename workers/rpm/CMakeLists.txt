rea_library(rea_rpm rea_streams)
rea_use(rea_rpm PRIVATE sqlite3)
