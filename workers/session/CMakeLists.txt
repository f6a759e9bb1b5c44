rea_library(rea_session rea_edits rea_sandbox)

rea_program(rea-session rea_cli)
rea_link_icu(rea-session)
rea_install_beside_workers(rea-session)
