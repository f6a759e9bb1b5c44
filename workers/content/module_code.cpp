#include "workers/content/module_code.h"

#include <array>
#include <deque>
#include <map>
#include <set>

#include "ipc/profile.h"
#include "workers/bytecode/magic.h"
#include "workers/content/pattern.h"
#include "workers/content/signals.h"
#include "workers/dotnet/reader.h"
#include "workers/python/reader.h"
#include "workers/wasm/reader.h"

namespace rea::content {
namespace {

using bytecode::Symbol;

struct PowerfulCalls {
  std::string_view format;
  Topic topic;
  const char* names;
};

// Python's are those that count in its source, so that a cache ranks no higher than what it was made from.
constexpr auto powerful_calls = std::to_array<PowerfulCalls>({
    {"dotnet", Topic::runs_programs,
     R"(System\.Diagnostics\.Process\.Start|Microsoft\.VisualBasic\.Interaction\.Shell|)"
     R"(System\.Management\.Automation\.PowerShell\.(Create|AddScript))"},
    {"dotnet", Topic::evaluates_code,
     R"(System\.CodeDom\.Compiler\.\w+\.CompileAssemblyFrom\w+|Microsoft\.\S+\.CSharpScript\.\w+|)"
     R"(System\.Runtime\.Serialization\.Formatters\.Binary\.BinaryFormatter\.Deserialize)"},
    {"dotnet", Topic::loads_code,
     R"(System\.(Reflection\.Assembly\.(Unsafe)?Load\w*|AppDomain\.(Load|ExecuteAssembly\w*))|)"
     R"(System\.Runtime\.Loader\.AssemblyLoadContext\.LoadFrom\w+|LoadLibrary(Ex)?[AW]?|)"
     R"(System\.Runtime\.InteropServices\.(NativeLibrary\.(Try)?Load|Marshal\.GetDelegateFor\w+))"},
    {"dotnet", Topic::uses_network,
     R"(System\.Net\.(WebClient\.(\.ctor|(Download|Upload|Open)\w+)|WebRequest\.Create\w*|)"
     R"(Dns\.GetHost[AE]\w+|HttpListener\.Start|Http\.HttpClient\.(\.ctor|(Send|Get|Post|Put)\w*)|)"
     R"((Sockets\.(Socket|Tcp\w+|UdpClient)|WebSockets\.ClientWebSocket|Mail\.SmtpClient)\.\.ctor))"},
    {"dotnet", Topic::reads_secrets,
     R"(System\.(Environment\.GetEnvironmentVariables|Security\.Cryptography\.ProtectedData\.Unprotect))"},
    {"pyc", Topic::runs_programs,
     R"((os|posix|nt)\.(system|popen|(exec|spawn)[lv]p?e?|posix_spawnp?)|pty\.spawn|)"
     R"(subprocess\.(run|call|check_\w+|Popen|get\w*output)|asyncio\.create_subprocess_\w+)"},
    {"pyc", Topic::evaluates_code, R"((builtins\.)?(eval|exec)|marshal\.loads)"},
    {"pyc", Topic::uses_network,
     R"(socket\.(socket|create_connection)|urllib\.request\.url(open|retrieve)|smtplib\.SMTP\w*|)"
     R"(http\.client\.HTTPS?Connection|(requests|httpx)\.(get|post|put|request)|ftplib\.FTP\w*)"},
    {"wasm", Topic::runs_programs, R"(.*\.(_emscripten_system|proc_(exec|spawn)\d?))"},
    {"wasm", Topic::evaluates_code, R"(.*\.(emscripten_(async_)?run_script\w*|__wbg_eval_\w+))"},
    {"wasm", Topic::uses_network,
     R"(.*\.(sock_(open|connect|accept)|__syscall_connect|emscripten_(start_fetch|\w*wget\w*)|)"
     R"(__wbg_fetch_\w+))"},
});

std::optional<Topic> topic_of_callee(std::string_view format, std::string_view name) {
  static const auto patterns = [] {
    std::deque<Pattern> all;
    for (const PowerfulCalls& row : powerful_calls) all.emplace_back(row.names);
    return all;
  }();
  for (std::size_t row = 0; row < powerful_calls.size(); ++row) {
    if (powerful_calls[row].format == format && RE2::FullMatch(name, patterns[row]))
      return powerful_calls[row].topic;
  }
  if (format == "pyc") return std::nullopt;
  // It may be a native function. .NET adds the W to a name of Windows by itself.
  const std::string function(format == "wasm" ? name.substr(name.rfind('.') + 1) : name);
  const std::optional<Topic> topic = topic_of_import(function);
  return topic ? topic : topic_of_import(function + 'W');
}

const bytecode::Format* module_format_of(std::string_view bytes) {
  return bytecode::is_wasm(bytes)     ? &wasm::format
         : bytecode::is_pyc(bytes)    ? &python::format
         : bytecode::is_dotnet(bytes) ? &dotnet::format
                                      : nullptr;
}

struct ModuleSigns {
  // By topic and by the class that makes them: "Till.open: System.Diagnostics.Process.Start".
  std::map<std::pair<Topic, std::string>, std::set<std::string>> calls;
  std::set<std::string> strings;
  bool is_partial = false;

  [[nodiscard]] std::string text() const {
    std::string lines;
    for (const std::string& string : strings) (lines += string) += '\n';
    return lines;
  }
};

// A class, without what a compiler has nested in it and renumbers. The other formats count as a whole.
std::string owner_of(std::string_view format, std::string_view procedure) {
  if (format != "dotnet") return {};
  return std::string(procedure.substr(0, std::min(procedure.find(".<"), procedure.rfind('.'))));
}

ModuleSigns signs_of(const bytecode::Format& format, std::string_view path, std::string_view bytes) try {
  const std::unique_ptr<bytecode::Module> module = format.read(path, bytes);
  module->begin_pass();
  ModuleSigns signs;
  std::map<std::uint32_t, std::optional<Topic>> topics;
  for (std::size_t number = 0; number < module->symbols.size(); ++number) {
    const Symbol& procedure = module->symbols[number];
    if (procedure.kind != Symbol::Kind::procedure) continue;
    const bytecode::Code code = module->code_of(procedure);
    signs.is_partial |= !code.damage.empty();
    for (const bytecode::Code::Use& use : code.uses) {
      if (use.is_string || module->symbols[use.target].kind == Symbol::Kind::procedure) continue;
      const std::string& callee = module->symbols[use.target].name;
      const auto [topic, is_new] = topics.try_emplace(use.target);
      if (is_new) topic->second = topic_of_callee(format.name, callee);
      if (!topic->second) continue;
      module->spend(procedure.name.size() + callee.size());
      signs.calls[{*topic->second, owner_of(format.name, procedure.name)}].insert(procedure.name + ": " +
                                                                                  callee);
    }
  }
  for (analysis::Item& string : module->strings) signs.strings.insert(std::move(string.text));
  signs.is_partial |= !module->damage.empty();
  return signs;
} catch (const Damage&) {
  return {.is_partial = true};
}

}  // namespace

bool is_module_code(std::optional<std::string_view> before, std::string_view after) {
  const bytecode::Format* format = module_format_of(after);
  // A new assembly is a new program, whatever it calls.
  return format != nullptr && (before ? module_format_of(*before) == format : format != &dotnet::format);
}

void observe_module_code(Report& report, const Question& question, std::optional<std::string_view> before,
                         std::string_view after) {
  const bytecode::Format& format = *module_format_of(after);
  if (question.is_newly_used) before.reset();
  const ModuleSigns olds = before ? signs_of(format, question.path, *before) : ModuleSigns();
  const ModuleSigns news = signs_of(format, question.path, after);
  if (news.is_partial) report.caveats.insert(Caveat::malformed);
  std::map<Topic, std::vector<std::string>> gained;
  for (const auto& [place, calls] : news.calls) {
    if (!olds.calls.contains(place))
      gained[place.first].insert(gained[place.first].end(), calls.begin(), calls.end());
  }
  for (auto& [topic, calls] : gained) observe(report, topic, std::move(calls));

  // Resources and custom sections are searched as they are stored. In a .pyc, a string would run on into the
  // next.
  const bool has_other_parts = &format != &python::format || news.is_partial;
  const std::string old_text = olds.text() + readable_text(has_other_parts ? before.value_or("") : "");
  const std::string new_text = news.text() + readable_text(has_other_parts ? after : "");
  if (is_code(question.use.role)) observe_matches(report, new_text, old_text);
  observe_addresses(report, new_text, old_text);
  // Not all of its data can be traced to a function.
  if (&format != &wasm::format || !before) return;
  const auto observe_words = [&](Topic topic, std::vector<std::string> strings) {
    static const Pattern word(R"([a-z]{4}|[A-Z]{4}|\d\.\d)");
    std::erase_if(strings, [](const std::string& each) { return !RE2::PartialMatch(each, word); });
    observe(report, topic, std::move(strings));
  };
  observe_words(Topic::string_gained, missing_from(olds.strings, news.strings));
  observe_words(Topic::string_lost, missing_from(news.strings, olds.strings));
}

}  // namespace rea::content
