#include "workers/jvm/effects.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "workers/jvm/names.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {
namespace {

using content::Topic;

struct PowerfulMethods {
  Topic topic;
  std::string_view owner;       // empty for any: these are inherited, and called on the program's own classes
  std::string_view names;       // each between spaces
  std::string_view parameters;  // how the descriptor begins
};

constexpr auto powerful_methods = std::to_array<PowerfulMethods>({
    {Topic::runs_programs, "java/lang/Runtime", " exec "},
    {Topic::runs_programs, "java/lang/ProcessBuilder", " <init> start startPipeline "},
    {Topic::runs_programs, "java/awt/Desktop", " open "},
    {Topic::runs_programs, "android/system/Os", " execv execve "},
    {Topic::runs_programs, "org/apache/commons/exec/DefaultExecutor", " execute "},
    {Topic::runs_programs, "org/apache/commons/exec/Executor", " execute "},

    {Topic::evaluates_code, "javax/script/ScriptEngine", " eval "},
    {Topic::evaluates_code, "javax/script/Compilable", " compile "},
    {Topic::evaluates_code, "javax/tools/ToolProvider", " getSystemJavaCompiler "},
    {Topic::evaluates_code, "jdk/jshell/JShell", " eval "},
    {Topic::evaluates_code, "groovy/lang/GroovyShell", " evaluate parse run "},
    {Topic::evaluates_code, "android/webkit/WebView", " evaluateJavascript addJavascriptInterface "},

    {Topic::loads_code, "java/lang/System", " load loadLibrary "},
    {Topic::loads_code, "java/lang/Runtime", " load loadLibrary "},
    {Topic::loads_code, "", " defineClass ", "(Ljava/lang/String;[BII"},
    {Topic::loads_code, "", " defineClass ", "(Ljava/lang/String;Ljava/nio/ByteBuffer;"},
    {Topic::loads_code, "", " defineClass defineHiddenClass defineHiddenClassWithClassData ", "([B"},
    {Topic::loads_code, "sun/misc/Unsafe", " defineAnonymousClass "},
    {Topic::loads_code, "java/net/URLClassLoader", " <init> newInstance "},
    {Topic::loads_code, "java/lang/foreign/SymbolLookup", " libraryLookup "},
    {Topic::loads_code, "java/lang/instrument/Instrumentation", " addTransformer redefineClasses "},
    {Topic::loads_code, "com/sun/tools/attach/VirtualMachine", " loadAgent loadAgentLibrary loadAgentPath "},
    {Topic::loads_code, "com/sun/jna/Native", " load loadLibrary register "},
    {Topic::loads_code, "javax/naming/Context", " lookup "},
    {Topic::loads_code, "javax/naming/InitialContext", " lookup doLookup "},
    {Topic::loads_code, "dalvik/system/BaseDexClassLoader", " <init> "},
    {Topic::loads_code, "dalvik/system/DelegateLastClassLoader", " <init> "},
    {Topic::loads_code, "dalvik/system/DexClassLoader", " <init> "},
    {Topic::loads_code, "dalvik/system/InMemoryDexClassLoader", " <init> "},
    {Topic::loads_code, "dalvik/system/PathClassLoader", " <init> "},
    {Topic::loads_code, "dalvik/system/DexFile", " <init> loadDex "},

    {Topic::uses_network, "java/net/Socket", " <init> connect "},
    {Topic::uses_network, "java/net/ServerSocket", " <init> bind "},
    {Topic::uses_network, "java/net/DatagramSocket", " <init> "},
    {Topic::uses_network, "java/net/MulticastSocket", " <init> "},
    {Topic::uses_network, "java/net/InetAddress", " getByName getAllByName "},
    {Topic::uses_network, "java/net/URL", " openConnection openStream getContent "},
    {Topic::uses_network, "java/net/HttpURLConnection", " connect getOutputStream getResponseCode "},
    {Topic::uses_network, "java/net/http/HttpClient", " send sendAsync newWebSocketBuilder "},
    {Topic::uses_network, "javax/net/SocketFactory", " createSocket "},
    {Topic::uses_network, "javax/net/ssl/SSLSocketFactory", " createSocket "},
    {Topic::uses_network, "java/nio/channels/SocketChannel", " open "},
    {Topic::uses_network, "java/nio/channels/ServerSocketChannel", " open "},
    {Topic::uses_network, "java/nio/channels/DatagramChannel", " open "},
    {Topic::uses_network, "java/nio/channels/AsynchronousSocketChannel", " open "},
    {Topic::uses_network, "java/nio/channels/AsynchronousServerSocketChannel", " open "},
    {Topic::uses_network, "java/rmi/registry/LocateRegistry", " getRegistry createRegistry "},
    {Topic::uses_network, "okhttp3/OkHttpClient", " newCall newWebSocket "},
    {Topic::uses_network, "org/apache/http/client/HttpClient", " execute "},
    {Topic::uses_network, "org/apache/http/impl/client/CloseableHttpClient", " execute "},
    {Topic::uses_network, "android/app/DownloadManager", " enqueue "},
    {Topic::uses_network, "android/webkit/WebView", " loadUrl postUrl "},
    {Topic::uses_network, "android/telephony/SmsManager",
     " sendTextMessage sendMultipartTextMessage sendDataMessage "},

    // One variable is a setting. All of them include the keys.
    {Topic::reads_secrets, "java/lang/System", " getenv ", "()"},
    {Topic::reads_secrets, "android/accounts/AccountManager",
     " getPassword peekAuthToken blockingGetAuthToken "},
    {Topic::reads_secrets, "android/telephony/SmsMessage", " getMessageBody getDisplayMessageBody "},
    {Topic::reads_secrets, "android/telephony/TelephonyManager",
     " getDeviceId getImei getSubscriberId getLine1Number "},
});

std::optional<Topic> topic_of(const MemberRef& method) {
  static const auto by_owner = [] {
    std::multimap<std::string_view, const PowerfulMethods*> rows;
    for (const PowerfulMethods& row : powerful_methods) rows.emplace(row.owner, &row);
    return rows;
  }();
  if (method.name.size() > 64) return std::nullopt;
  for (const std::string_view owner : {method.owner, std::string_view()}) {
    for (auto [row, end] = by_owner.equal_range(owner); row != end; ++row) {
      const std::string_view names = row->second->names;
      if (names.find(method.name) != names.npos &&
          names.find(' ' + std::string(method.name) + ' ') != names.npos &&
          method.descriptor.starts_with(row->second->parameters))
        return row->second->topic;
    }
  }
  return std::nullopt;
}

// Finds the calls, and the references to methods, of one instruction.
class EffectFinder final : public Sink {
 public:
  EffectFinder(const ClassSource& source, Budget& budget)
      : Sink(source, budget), topics_(source.constant_count) {
    for (const Class& type : source.classes) supers_.emplace(type.name, type.super);
  }

  void member(const Constant& member) override {
    std::optional<std::optional<Topic>>& known = topics_[member.id];
    if (!known) known = inherited_topic_of(member.member);
    if (*known) found.emplace_back(**known, &member.member);
  }

  std::vector<std::pair<Topic, const MemberRef*>> found;

 private:
  [[nodiscard]] std::optional<Topic> inherited_topic_of(MemberRef method) const {
    constexpr int deepest = 16;
    for (int depth = 0; depth < deepest; ++depth) {
      if (const std::optional<Topic> topic = topic_of(method)) return topic;
      const auto super = supers_.find(method.owner);
      if (super == supers_.end() || method.name == "<init>") break;
      method.owner = super->second;
    }
    return std::nullopt;
  }

  std::map<std::string_view, std::string_view> supers_;
  std::vector<std::optional<std::optional<Topic>>> topics_;  // by the constant's id
};

void add_effects(const ClassSource& source, const Class& owner, const Method& method, EffectFinder& finder,
                 Effects& effects) {
  finder.spend(method.code_size);
  const Code code = source.code(owner, method, DebugNames::skip);
  finder.spend(code.handlers.size());
  std::set<std::string> calls;
  for (const Instruction& instruction : code.instructions) {
    if (instruction.constant == nullptr) continue;
    finder.found.clear();
    finder.constant(*instruction.constant);
    for (const auto& [topic, callee] : finder.found) {
      std::string call = callee->name == "<init>"
                             ? "new " + class_name(callee->owner)
                             : class_name(callee->owner) + '.' + member_name(callee->name);
      if (!calls.insert(call).second) continue;
      effects.found.push_back(
          {topic, source.bytes.substr(method.code_offset + instruction.offset, instruction.size),
           class_name(owner.name), class_name(owner.name) + '.' + member_name(method.name), std::move(call)});
    }
  }
}

}  // namespace

Effects effects_of(std::string_view bytes) {
  Effects effects;
  const auto trying = [&](const auto& read) {
    try {
      read();
    } catch (const Damage&) {
      effects.is_partial = true;
    }
  };
  trying([&] {
    const std::unique_ptr<ClassSource> source = read_classes(bytes);
    effects.is_partial = !source->damage.empty();
    Budget budget(bytes.size());
    EffectFinder finder(*source, budget);
    for (const Class& owner : source->classes) {
      for (const Method& method : owner.methods) {
        if (method.code_offset != 0) trying([&] { add_effects(*source, owner, method, finder, effects); });
      }
    }
  });
  return effects;
}

}  // namespace rea::jvm
