#include "workers/content/module_code.h"

#include <algorithm>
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

// Python's are those that count in its source.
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
    {"pyc", Topic::loads_code,
     R"(ctypes\.(CDLL|WinDLL|\w+\.LoadLibrary)|importlib\.util\.spec_from_file_location|pickle\.loads?)"},
    {"pyc", Topic::takes_privileges, R"(os\.set(e|re|res)?[ug]id)"},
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
    if (powerful_calls[row].format == format && patterns[row].matches(name)) return powerful_calls[row].topic;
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

// Python loads the docstring of a module or a class only to store it, and that of a function never.
bool loads_for_use(const bytecode::Code& code, const bytecode::Code::Use& use) {
  const auto& all = code.instructions;
  const auto load = std::ranges::lower_bound(all, use.offset, {}, &bytecode::Code::Instruction::offset);
  return load != all.end() && load->text.find("_CONST ") != std::string::npos &&
         (load + 1 == all.end() || load[1].text != "STORE_NAME __doc__");
}

class ModuleReader {
 public:
  ModuleReader(const bytecode::Format& format, bytecode::Module& module, ModuleCode& found)
      : format_(format), module_(module), found_(found) {}

  void run() {
    module_.begin_pass();
    // Reading a procedure adds the symbols that it imports.
    for (std::size_t number = 0; number < module_.symbols.size(); ++number) {
      if (module_.symbols[number].kind == Symbol::Kind::procedure) read_procedure(module_.symbols[number]);
    }
    // A table may hold an import, for an indirect call.
    for (std::uint32_t number = 0; number < module_.symbols.size(); ++number) {
      if (module_.symbols[number].kind == Symbol::Kind::imported_procedure && !topics_.contains(number))
        add_call({}, number);
    }
    module_.finish();
    users_.resize(module_.strings.size());
    for (std::size_t number = 0; number < users_.size(); ++number) {
      const Symbol* user = users_[number];
      found_.strings.push_back({std::move(module_.strings[number].text),
                                user != nullptr ? user->name.substr(0, longest_user) : "",
                                user == nullptr && &format_ == &python::format});
    }
    found_.damage = module_.damage;
  }

 private:
  static constexpr std::size_t longest_user = 256;  // each string has a copy

  void read_procedure(const Symbol& procedure) {
    const bytecode::Code code = module_.code_of(procedure);
    if (!code.damage.empty()) module_.note_damage(code.damage);
    users_.resize(module_.strings.size());
    std::set<std::uint32_t> callees;
    for (const bytecode::Code::Use& use : code.uses) {
      if (use.is_string) {
        if (users_[use.target] == nullptr && (&format_ != &python::format || loads_for_use(code, use)))
          users_[use.target] = &procedure;
      } else if (module_.symbols[use.target].kind != Symbol::Kind::procedure &&
                 callees.insert(use.target).second) {
        add_call(procedure.name, use.target);
      }
    }
  }

  void add_call(std::string_view caller, std::uint32_t target) {
    const std::string& callee = module_.symbols[target].name;
    const auto [topic, is_new] = topics_.try_emplace(target);
    if (is_new) topic->second = topic_of_callee(format_.name, callee);
    if (!topic->second) return;
    module_.spend(caller.size() + callee.size());
    found_.calls.push_back({*topic->second, std::string(caller), callee});
  }

  const bytecode::Format& format_;
  bytecode::Module& module_;
  ModuleCode& found_;
  std::map<std::uint32_t, std::optional<Topic>> topics_;  // by symbol
  std::vector<const Symbol*> users_;                      // by string
};

struct ModuleSigns {
  ModuleSigns() = default;
  ModuleSigns(std::string_view path, std::string_view bytes) {
    const bytecode::Format* format = module_format_of(bytes);
    ModuleCode code = read_module_code(path, bytes);
    for (const auto& [topic, caller, callee] : code.calls) {
      // An import that was there all along must not excuse the first call of it.
      if (caller.empty()) continue;
      // Source does not rank higher for this, and a cache must not outrank its source.
      if (format == &python::format && topic == Topic::loads_code) continue;
      // A class, without what a compiler has nested in it and renumbers. The other formats count as a whole.
      const std::size_t owner =
          format == &dotnet::format ? std::min(caller.find(".<"), caller.rfind('.')) : 0;
      calls[{topic, caller.substr(0, owner)}].insert(caller + ": " + callee);
    }
    for (ModuleCode::String& string : code.strings) strings.insert(std::move(string.text));
    for (const std::string& string : strings) (text += string) += '\n';
    if (code.has_other_parts) text += readable_text(bytes);
    is_partial = !code.damage.empty();
  }

  // By topic and by the class that makes them: "Till.open: System.Diagnostics.Process.Start".
  std::map<std::pair<Topic, std::string>, std::set<std::string>> calls;
  std::set<std::string> strings;
  std::string text;  // all that can be searched
  bool is_partial = false;
};

}  // namespace

bool is_module_code(std::string_view bytes) {
  return module_format_of(bytes) != nullptr;
}

bool are_like_modules(std::string_view before, std::string_view after) {
  return is_module_code(after) && module_format_of(before) == module_format_of(after);
}

ModuleCode read_module_code(std::string_view path, std::string_view bytes) {
  const bytecode::Format& format = *module_format_of(bytes);
  ModuleCode found{.language = &format == &dotnet::format ? ".NET"
                               : &format == &wasm::format ? "WebAssembly"
                                                          : "Python bytecode"};
  try {
    ModuleReader(format, *format.read(path, bytes), found).run();
  } catch (const Damage& fault) {
    found.damage = fault.what();
  }
  // In a .pyc, a stored string would run on into the next.
  found.has_other_parts = &format != &python::format || !found.damage.empty();
  return found;
}

void observe_module_code(Report& report, const Question& question, std::optional<std::string_view> before,
                         std::string_view after) {
  if (question.is_newly_used) before.reset();
  const ModuleSigns olds = before ? ModuleSigns(question.path, *before) : ModuleSigns();
  const ModuleSigns news(question.path, after);
  if (news.is_partial) report.caveats.insert(Caveat::malformed);
  std::map<Topic, std::vector<std::string>> gained;
  for (const auto& [place, calls] : news.calls) {
    if (!olds.calls.contains(place))
      gained[place.first].insert(gained[place.first].end(), calls.begin(), calls.end());
  }
  for (auto& [topic, calls] : gained) observe(report, topic, std::move(calls));
  if (is_code(question.use.role)) observe_matches(report, news.text, olds.text);
  observe_addresses(report, news.text, olds.text);
  // Not all of its data can be traced to a function.
  if (!bytecode::is_wasm(after) || !before) return;
  const auto observe_words = [&](Topic topic, std::vector<std::string> strings) {
    static const Pattern word(R"([a-z]{4}|[A-Z]{4}|\d\.\d)");
    std::erase_if(strings, [](const std::string& each) { return !word.is_in(each); });
    observe(report, topic, std::move(strings));
  };
  observe_words(Topic::string_gained, missing_from(olds.strings, news.strings));
  observe_words(Topic::string_lost, missing_from(news.strings, olds.strings));
}

}  // namespace rea::content
