rea_worker(content rea_android rea_dotnet rea_edits rea_jvm rea_macho rea_plist rea_python rea_rpm rea_scripts rea_streams rea_wasm)
rea_use(rea_content PRIVATE libdeflate yaml-0.1)
rea_use_re2(rea_content PRIVATE)
set_target_properties(rea-content-worker PROPERTIES PARSES_CERTIFICATES ON)
