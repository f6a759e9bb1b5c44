#include "workers/artifact/readers/installers/nsis_script.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "ipc/shared/words.h"
#include "workers/artifact/program_extent.h"
#include "workers/artifact/readers/installers/autostart.h"
#include "workers/artifact/readers/installers/nsis_strings.h"
#include "workers/artifact/readers/windows_text.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

// Operands: s a string, v a variable, n a number, j a jump, f a function, and . one that is not shown.
struct Operation {
  std::string_view name;
  std::string_view operands;
};

// Later numbers depend on the options that NSIS was built with.
// clang-format off
constexpr auto operations = std::to_array<Operation>({
    {"Invalid", ""}, {"Return", ""}, {"Goto", "j"}, {"Abort", "s"}, {"Quit", ""}, {"Call", "f"},
    {"DetailPrint", "s"}, {"Sleep", "s"}, {"BringToFront", ""}, {"SetDetailsView", "nn"},
    {"SetFileAttributes", "sn"}, {"CreateDirectory", "s"}, {"IfFileExists", "sjj"}, {"SetFlag", "ns"},
    {"IfFlag", "jjnn"}, {"GetFlag", "vn"}, {"Rename", "ssn"}, {"GetFullPathName", "svn"}, {"SearchPath", "vs"},
    {"GetTempFileName", "vs"}, {"File", ".s"}, {"Delete", "sn"}, {"MessageBox", "nsnjnj"}, {"RMDir", "sn"},
    {"StrLen", "vs"}, {"StrCpy", "vsss"}, {"StrCmp", "ssjjn"}, {"ReadEnvStr", "vsn"}, {"IntCmp", "ssjjjn"},
    {"IntOp", "vssn"}, {"IntFmt", "vss"}, {"Push", "s"}, {"FindWindow", "vssss"}, {"SendMessage", "vssssn"},
    {"IsWindow", "sjj"}, {"GetDlgItem", "vss"}, {"SetCtlColors", "s"}, {"LoadAndSetImage", ""},
    {"CreateFont", "vsssn"}, {"ShowWindow", "ssnn"}, {"ExecShell", "sssn"}, {"Exec", "svn"},
    {"GetFileTime", "vvs"}, {"GetDLLVersion", "vvs"}, {"CallInstDLL", "ss"}, {"CreateShortcut", "ssss"},
    {"CopyFiles", "ssn"}, {"Reboot", ""}, {"WriteINIStr", "ssss"}, {"ReadINIStr", "vsss"}, {"DeleteReg", ".nss"},
    {"WriteReg", "nsss"}, {"ReadReg", "vnss"}, {"EnumReg", "vnss"}, {"FileClose", "v"}, {"FileOpen", "vnns"},
    {"FileWrite", "vs"}, {"FileRead", "vvs"}, {"FileSeek", "vvsn"}, {"FindClose", "v"}, {"FindNext", "vv"},
    {"FindFirst", "vvs"}, {"WriteUninstaller", "s"}});
// clang-format on

enum Opcode : std::uint8_t {
  op_return = 1,
  op_create_directory = 11,
  op_file = 20,
  op_assign = 25,
  op_push_or_pop = 31,
  op_shell_execute = 40,
  op_execute = 41,
  op_call_library = 44,
  op_write_registry = 51,
  op_write_uninstaller = 62,
};

constexpr std::size_t instruction_size = 28;

struct Instruction {
  std::uint32_t opcode = 0;
  std::array<std::int32_t, 6> operands{};
};

// A list in the header.
struct HeaderBlock {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t item_size() const { return count == 0 ? 0 : size / count; }
};

enum BlockNumber : std::uint8_t { section_block = 1, instruction_block, string_block, language_block };

HeaderBlock header_block(std::string_view header, unsigned number) {
  // A 64-bit installer has offsets of eight bytes, whose high halves are zero.
  bool is_wide = true;
  for (unsigned index = 0; index < 8; ++index) is_wide = is_wide && le32(header, 8 + 12 * index) == 0;
  const std::size_t record_size = is_wide ? 12 : 8;
  const std::size_t record = 4 + number * record_size;
  const std::uint64_t start = le32(header, record);
  return {start, field(header, start, le32(header, record + record_size) - start).size(),
          le32(header, record + record_size - 4)};
}

bool is_absolute(std::string_view path) {
  const bool is_from_register =
      path.size() > 1 && (path[1] == '_' || (path[1] >= '0' && path[1] <= '9') ||
                          (path[1] == 'R' && path.find_first_of("0123456789") == 2));
  return path.starts_with('\\') || has_at(path, 1, ":") ||
         (path.starts_with('$') && !path.starts_with("$(") &&
          (!is_from_register || path.find('\\') != path.npos));
}

// A script may well write above $INSTDIR, which leads out of no archive.
std::string member_path(const std::string& installed) {
  const std::string slashed = with_slashes(installed);
  std::string path;
  for (std::string_view rest = slashed; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    const bool is_base = rest.size() == slashed.size() && part == "$INSTDIR";
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    if (!is_base && !part.empty() && part != ".")
      path.append(path.empty() ? "" : "/").append(part == ".." ? "[parent]" : part);
  }
  return path.empty() ? "$INSTDIR" : path;
}

// A key may reach its instruction through a variable or the stack. A File is told by its own path.
bool may_write_to_operand(std::string_view operation) {
  return is_one_of(operation, {"WriteReg", "WriteRegBin", "CreateShortcut", "CopyFiles", "Rename", "FileOpen",
                               "WriteINIStr", "StrCpy", "Push"});
}

class ScriptReader {
 public:
  explicit ScriptReader(std::string_view header)
      : header_(header),
        code_(header_block(header, instruction_block)),
        strings_(field(header, header_block(header, string_block).start,
                       header_block(header, string_block).size)) {
    if (code_.count * instruction_size > code_.size) throw Damage("its script is corrupt");
    for (std::size_t index = 0; index < code_.count; ++index)
      if (instruction(index).opcode == op_return) returns_.push_back(index);
  }

  NsisScript run() && {
    for (std::size_t index = 0; index < code_.count; ++index) follow(instruction(index), index);
    list_translations();
    settle_header();
    return std::move(script_);
  }

 private:
  [[nodiscard]] std::uint64_t place_of(std::size_t index) const {
    return code_.start + index * instruction_size;
  }

  [[nodiscard]] Instruction instruction(std::size_t index) const {
    Instruction found{le32(header_, place_of(index))};
    for (std::size_t at = 0; at < found.operands.size(); ++at)
      found.operands.at(at) = static_cast<std::int32_t>(le32(header_, place_of(index) + 4 + 4 * at));
    return found;
  }

  // As the instructions stand, whichever way the jumps between them go.
  void follow(const Instruction& each, std::size_t index) {
    constexpr std::int32_t saved_folder_variable = 31;
    const auto& operands = each.operands;
    std::string line = describe(each, index);
    if (each.opcode == op_create_directory && operands[1] != 0) {
      folder_ = resolved(strings_.at(operands[0]));
      line = "SetOutPath " + quoted(folder_);
    } else if (each.opcode == op_assign && operands[0] == saved_folder_variable) {
      saved_folder_ = resolved(strings_.at(operands[1]));
    } else if (each.opcode == op_file) {
      const std::string name = resolved(strings_.at(operands[1]));
      const std::string path = is_absolute(name) ? name : folder_ + '\\' + name;
      add_file(static_cast<std::uint32_t>(operands[2]), member_path(path));
      line = "File " + quoted(path);
    } else if (each.opcode == op_write_uninstaller) {
      script_.uninstallers.push_back(static_cast<std::uint32_t>(operands[1]));
    }
    line += '\n';
    gather(script_.listing, line);
    // A plug-in takes its arguments from the stack.
    if (each.opcode == op_call_library) script_.commands += pushes_;
    pushes_ = line.starts_with("Push ") ? std::move(pushes_) + line : "";
    if (each.opcode == op_call_library || each.opcode == op_execute || each.opcode == op_shell_execute)
      script_.commands += line;
    if (may_write_to_operand(operation_of(each).name) && names_autostart_place(line))
      script_.autostart += line;
  }

  [[nodiscard]] std::string resolved(const std::string& path) const {
    if (path.starts_with("$OUTDIR")) return folder_ + path.substr(7);
    return path.starts_with("$_OUTDIR") ? saved_folder_ + path.substr(8) : path;
  }

  // A plug-in is written again before each call.
  void add_file(std::uint64_t offset, std::string path) {
    if (written_.emplace(offset, path).second) script_.files[offset].push_back(std::move(path));
  }

  static std::string quoted(std::string_view text) {
    std::string line = "\"";
    for (const char c : text)
      line += c == '\n' ? "$\\n" : c == '\r' ? "$\\r" : c == '"' ? "$\\\"" : std::string(1, c);
    return line + '"';
  }

  static Operation operation_of(const Instruction& each) {
    constexpr std::int32_t registry_binary = 3;
    if (each.opcode == op_push_or_pop && each.operands[2] != 0) return {"Exch", "..n"};
    if (each.opcode == op_push_or_pop && each.operands[1] != 0) return {"Pop", "v"};
    if (each.opcode == op_write_registry && each.operands[4] == registry_binary)
      return {"WriteRegBin", "nss"};
    return each.opcode < operations.size() ? operations.at(each.opcode) : Operation();
  }

  [[nodiscard]] std::string describe(const Instruction& each, std::size_t index) const {
    const auto [name, kinds] = operation_of(each);
    if (name.empty()) return fmt::format("Instruction {}", each.opcode);
    std::size_t shown = kinds.size();
    while (shown > 1 && each.operands.at(shown - 1) == 0 && kinds[shown - 1] != 'v') --shown;
    std::string line(name);
    for (std::size_t at = 0; at < shown; ++at)
      if (kinds[at] != '.') line += ' ' + operand_text(kinds[at], each.operands.at(at), index);
    return line;
  }

  // Places are relative, so that one new instruction does not change every line.
  [[nodiscard]] std::string operand_text(char kind, std::int32_t value, std::size_t index) const {
    const std::int64_t target = std::int64_t{value} - 1;
    if (kind == 's') return string_text(value);
    if (kind == 'v') return value < 0 ? "-" : nsis_variable(static_cast<std::uint32_t>(value));
    if (kind == 'n')
      return value > -0x10000 ? std::to_string(value)
                              : fmt::format("{:#x}", static_cast<std::uint32_t>(value));
    if (value < 0) return nsis_variable(static_cast<std::uint32_t>(-(value + 1)));
    if (kind == 'j') return value == 0 ? "0" : fmt::format("{:+}", target - static_cast<std::int64_t>(index));
    return fmt::format("function_{}", std::ranges::lower_bound(returns_, static_cast<std::size_t>(target)) -
                                          returns_.begin());
  }

  // Another build of NSIS may have a number in this place.
  [[nodiscard]] std::string string_text(std::int32_t number) const try {
    return quoted(strings_.at(number));
  } catch (const Damage&) {
    return std::to_string(number);
  }

  void list_translations() {
    constexpr std::uint64_t fixed_size = 10;
    const HeaderBlock languages = header_block(header_, language_block);
    for (std::uint64_t index = 0; index < languages.count && languages.item_size() > fixed_size; ++index) {
      const std::string_view table =
          field(header_, languages.start + index * languages.item_size(), languages.item_size());
      for (std::size_t at = fixed_size; at + 4 <= table.size(); at += 4) {
        if (le32(table, at) == 0) continue;
        gather(script_.listing,
               fmt::format("LangString LSTR_{} {} {}\n", (at - fixed_size) / 4, le16(table, 0),
                           string_text(static_cast<std::int32_t>(le32(table, at)))));
      }
    }
  }

  // An offset gives way to the rank of its block, which still tells two files of one name apart.
  void settle_header() {
    constexpr std::uint64_t section_size_field = 20;
    std::string& settled = script_.settled_header = header_;
    const auto put = [&](std::uint64_t place, std::size_t value) { put_number(settled, place, value, 4); };
    std::vector<std::uint64_t> offsets = script_.uninstallers;
    for (const auto& [offset, paths] : script_.files) offsets.push_back(offset);
    std::ranges::sort(offsets);
    for (std::size_t index = 0; index < code_.count; ++index) {
      const std::uint32_t opcode = instruction(index).opcode;
      if (opcode != op_file && opcode != op_write_uninstaller) continue;
      const std::uint64_t place = place_of(index) + (opcode == op_file ? 12 : 8);
      put(place, static_cast<std::size_t>(std::ranges::lower_bound(offsets, le32(header_, place)) -
                                          offsets.begin()));
      if (opcode == op_file) settled.replace(place + 4, 8, 8, '\0');
    }
    const HeaderBlock sections = header_block(header_, section_block);
    for (std::uint64_t index = 0; index < sections.count && sections.item_size() > section_size_field + 4;
         ++index)
      put(sections.start + index * sections.item_size() + section_size_field, 0);
  }

  std::string_view header_;
  HeaderBlock code_;
  NsisStrings strings_;
  std::vector<std::size_t> returns_;  // each ends a function
  NsisScript script_;
  std::string folder_ = "$INSTDIR";
  std::string saved_folder_;
  std::string pushes_;  // just before the current instruction
  std::set<std::pair<std::uint64_t, std::string>> written_;
};

}  // namespace

NsisScript read_nsis_script(std::string_view header) {
  return ScriptReader(header).run();
}

}  // namespace rea::artifact
