#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ipc/scope.h"
#include "workers/session/catalog/input.h"
#include "workers/session/evidence/evidence.h"

namespace rea {

class Call;
class Session;
struct TargetIdentity;

struct ResourceLink {
  std::string uri;
  std::string name;
  std::string description;
};

// What a handler returns.
struct Outcome {
  // A record that Call::publish has put in the ledger.
  static Outcome of(EvidencePtr evidence);
  static Outcome of(CanonicalJson value);

  EvidencePtr evidence;                  // if set, the record is the value
  CanonicalJson value;                   // otherwise
  std::vector<ResourceLink> links;       // beyond the record's own
  std::vector<std::string> notes;        // sentences on how the answer was come by, shown beside it
  int exit_code = 0;                     // of a command
  std::optional<CanonicalJson> summary;  // given in place of the value, for `brief`
  std::optional<CanonicalJson> page;     // an object, which says what part of a list the value is
};

enum class Surface : std::uint8_t { official_proxy, enhanced, native_provider, artifact_provider, session };

struct Annotations {
  bool read_only = false;
  bool destructive = false;
  bool idempotent = true;
  bool open_world = false;
};

// An operation that uses a target gains the argument `target`, which defaults to the open one, and
// asks for target_read on it ahead of its own scopes. Its handler gets Call::target() and never the
// argument, so that how the target was named cannot enter Evidence.
enum class TargetUse : std::uint8_t { none, examines, reveals_content };

// Why an operation cannot run now. `reason` is one of the stable availability reasons.
struct Unavailable {
  std::string reason;
  std::string remediation;
};

// What an operation changes in the session that alters later answers about its target.
enum class Mutation : std::uint8_t { none, annotations, default_document };

// Whether the answer follows from the target's digest and the arguments alone, so that a snapshot may hold
// it.
using Cacheable = std::function<bool(const Arguments&, const TargetIdentity&)>;
bool always_cacheable(const Arguments& arguments, const TargetIdentity& target);

// A list that an operation returns in pages. See fitting.h.
struct PagedList {
  std::string limit = "limit";                // the argument that bounds a page
  std::vector<std::string> offset{"offset"};  // the path of the one that starts it; empty if there is none
  // The path of the object that has its `next_offset`: in the result if that is an object, else in the raw
  // one.
  std::vector<std::string> page;
  std::uint64_t usual = 0;  // where shortening starts, if the limit has no default
  unsigned weight = 1;      // how many times more slowly than the others it is shortened; 0 for never
};

// A result in a few kilobytes.
using Summarizer = CanonicalJson (*)(const JsonView& result);

using Scopes = std::function<std::vector<Request>(const Arguments&, const Session&)>;
using Handler = std::function<Outcome(Call&)>;

// An MCP tool, and what a command runs. Handlers run on their own threads and may block.
struct Operation {
  std::string name;
  Surface surface = Surface::session;
  std::string description;  // for a model choosing a tool: when, what comes back, what next
  Annotations annotations;
  bool in_core_toolset = false;
  TargetUse target = TargetUse::none;
  std::vector<Field> input;
  std::vector<PagedList> pages;    // over MCP they are shortened to fit, unless the caller gives a limit
  Summarizer summarize = nullptr;  // if it is set, the tool gains the argument `brief`
  bool returns_evidence = true;
  bool runs_alone = false;  // waits for earlier calls and holds back later ones, to switch targets
  Mutation mutation = Mutation::none;
  Cacheable is_cacheable;                                                  // never, if it is not set
  std::function<std::optional<Unavailable>(const Session&)> availability;  // beyond needing a target
  Scopes scopes;
  Handler handler;
};

// A command line. With `operation` alone, it runs that tool and every argument that is not
// positional is a flag. With a `handler`, it declares its own target use, input and scopes, and may
// run tools through Call::invoke. With neither, it is one of the command line's own (cli/admin/local.h).
struct Command {
  std::string name;
  std::vector<std::string> aliases;
  std::string summary;
  std::string operation;
  std::vector<std::string> positionals;        // field names; a list takes all that remain
  std::map<std::string, std::string> flags;    // more spellings, as {"-y", "yes"}
  std::map<std::string, std::string> presets;  // JSON that running the command implies, by field
  TargetUse target = TargetUse::none;
  std::vector<Field> input;
  bool takes_snapshot = false;  // gains --snapshot; it must examine a target and have no scopes of its own
  Scopes scopes;
  Handler handler;
};

// A `rea://` resource or template.
struct Resource {
  using Variables = std::map<std::string, std::string>;

  std::string name;
  std::string uri_template;
  std::string description;
  std::function<std::optional<CanonicalJson>(Session&, const Variables&)> read;
  std::function<std::vector<ResourceLink>(Session&)> instances;  // for resources/list; optional
};

// Live values for a prompt argument or a template variable.
using Completer = std::function<std::vector<std::string>(Session&)>;

// Everything that REA can do, declared once. Both front ends derive from it.
struct Catalog {
  std::deque<Operation> operations;
  std::deque<Command> commands;
  std::deque<Resource> resources;
  std::map<std::string, Completer> completers;  // by argument or variable name

  [[nodiscard]] const Operation* find_operation(std::string_view name) const;
  [[nodiscard]] const Command* find_command(std::string_view name_or_alias) const;
};

std::string_view name_of(Surface surface);

// The declared input, with `target` and `brief` where they apply.
std::vector<Field> fields_of(const Operation& operation);
std::vector<Field> fields_of(const Command& command);

// Assembled in workers/session/features.cpp.
const Catalog& catalog();
// Null if there is none.
const Operation* find_operation(std::string_view name);
const Command* find_command(std::string_view name_or_alias);

}  // namespace rea
