rea_worker(reference)
rea_use(rea_reference PRIVATE libgit2 re2)
