rea_worker(probe)
