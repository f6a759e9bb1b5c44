rea_library(rea_dotnet rea_bytecode)
