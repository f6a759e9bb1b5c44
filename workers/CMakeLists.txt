rea_subfolders()
