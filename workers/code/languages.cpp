#include "workers/code/languages.h"

#include <fmt/core.h>

#include <array>

#include "ipc/error.h"
#include "ipc/shared/text.h"
#include "workers/bytecode/magic.h"
#include "workers/bytecode/program.h"
#include "workers/dotnet/reader.h"
#include "workers/javascript/script_program.h"
#include "workers/jvm/java_program.h"
#include "workers/python/reader.h"
#include "workers/wasm/reader.h"

namespace rea::code {
namespace {

struct Language {
  std::string_view name;                       // as in workers/session/code/languages.cpp
  bool (*recognizes)(std::string_view bytes);  // null if only a file's name can tell
  std::unique_ptr<engine::Program> (*open)(std::span<const engine::File> files);
};

template <const bytecode::Format& format>
std::unique_ptr<engine::Program> open_modules(std::span<const engine::File> files) {
  return bytecode::open_program(format, files);
}

constexpr std::array languages{
    Language{"java", jvm::is_bytecode, jvm::open_program},
    Language{"dotnet", bytecode::is_dotnet, open_modules<dotnet::format>},
    Language{"wasm", bytecode::is_wasm, open_modules<wasm::format>},
    Language{"python", bytecode::is_pyc, open_modules<python::format>},
    Language{"javascript", javascript::is_script, javascript::open_program},
};

}  // namespace

std::unique_ptr<engine::Program> open_program(std::string_view language,
                                              std::span<const engine::File> files) {
  const std::string_view first = files.empty() ? std::string_view() : files.front().bytes;
  for (const Language& each : languages) {
    if (language.empty() ? each.recognizes != nullptr && each.recognizes(first) : each.name == language)
      return each.open(files);
  }
  throw Failure(ErrorCode::capability_unavailable,
                fmt::format("{} is not a program.", quote(files.empty() ? "" : files.front().path)),
                "Name a native binary, a file of bytecode, or a script. read_artifact shows any file.");
}

}  // namespace rea::code
