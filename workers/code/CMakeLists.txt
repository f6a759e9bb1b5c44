rea_worker(code rea_dotnet rea_engine rea_javascript rea_jvm rea_python rea_wasm)
