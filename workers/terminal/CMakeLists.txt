rea_worker(terminal)
rea_use(rea_terminal PUBLIC vterm)
