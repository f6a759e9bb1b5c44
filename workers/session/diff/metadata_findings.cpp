#include <fmt/core.h>

#include <algorithm>

#include "ipc/late_signature.h"
#include "ipc/shared/words.h"
#include "workers/session/diff/examination.h"
#include "workers/session/diff/images/entries.h"

namespace rea::explain {
namespace {

constexpr std::uint32_t setuid_bit = 04000;
constexpr std::uint32_t setgid_bit = 02000;
constexpr std::uint32_t sticky_bit = 01000;
constexpr std::uint32_t others_write = 00002;

std::uint32_t mode_of(const ScannedEntry* entry) {
  return entry != nullptr && entry->kind != EntryKind::symlink ? entry->mode.value_or(0) : 0;
}

std::string mode_text(const ScannedEntry& entry) {
  if (entry.mode) return fmt::format("{:04o}", *entry.mode);
  return entry.executable ? "executable" : "not executable";
}

Finding mode_finding(const EntryPair& pair, Kind kind, std::string reason) {
  Finding finding = finding_about(pair, kind, std::move(reason));
  finding.summary =
      pair.before != nullptr
          ? fmt::format("mode {} → {}", mode_text(*pair.before), mode_text(*pair.after))
          : (is_root_of_tar(*pair.after) ? "now with mode " : "added with mode ") + mode_text(*pair.after);
  if (kind == Kind::setuid && !pair.after->owner.empty()) finding.add_fact("Owner", {pair.after->owner});
  if (kind == Kind::setgid && !pair.after->group.empty()) finding.add_fact("Group", {pair.after->group});
  if (level_of(kind) != Level::critical) finding.likeness = finding.summary;
  return finding;
}

void add_contradiction(std::vector<Finding>& findings, const EntryPair& pair, const ScannedEntry* entry) {
  if (entry == nullptr || !entry->contradiction) return;
  const std::string_view side = entry == pair.after ? "new" : "old";
  Finding finding = finding_about(pair, Kind::contradiction,
                                  fmt::format("In the {} package its bytes are not those that the container "
                                              "declares: it was altered after packing.",
                                              side));
  if (std::ranges::count(entry->attributes, signed_after_packing) > 0) {
    finding.reason = fmt::format(
        "In the {} package it was signed after packing: without the signature, it has the hash that its ASAR "
        "declares.",
        side);
    finding.could_be = Level::low;
    finding.likeness = finding.reason;
  } else if (entry->unpacked && entry->magic != Magic::none) {
    finding.reason += " Signing an app does that, but more may have changed.";
  }
  finding.add_fact("Declared SHA-256", {entry->contradiction->declared.hex()});
  finding.add_fact("Observed SHA-256", {entry->contradiction->observed.hex()});
  findings.push_back(std::move(finding));
}

// In a sticky folder, users cannot replace each other's files.
bool is_open_to_all(const ScannedEntry* entry) {
  const bool is_sticky = entry->kind == EntryKind::directory && (mode_of(entry) & sticky_bit) != 0;
  return (mode_of(entry) & others_write) != 0 && !is_sticky;
}

void add_mode_findings(std::vector<Finding>& findings, const EntryPair& pair) {
  const ScannedEntry& after = *pair.after;
  const bool is_file = after.kind == EntryKind::file;
  // A bit that a folder had does not vouch for a file that takes its place.
  const bool is_same_kind = pair.before != nullptr && pair.before->kind == after.kind;
  const std::uint32_t gained = mode_of(&after) & ~(is_same_kind ? mode_of(pair.before) : 0);
  const std::size_t count = findings.size();
  if (is_file && (gained & setuid_bit) != 0) {
    findings.push_back(mode_finding(pair, Kind::setuid,
                                    "Gains the setuid bit: whoever runs it gets its owner's privileges."));
  }
  if (is_file && (gained & setgid_bit) != 0) {
    findings.push_back(mode_finding(pair, Kind::setgid,
                                    "Gains the setgid bit: whoever runs it gets its group's privileges."));
  }
  const bool modes_are_comparable = pair.before == nullptr || pair.before->mode;
  if (modes_are_comparable && is_open_to_all(&after) && !(is_same_kind && is_open_to_all(pair.before))) {
    findings.push_back(
        mode_finding(pair, Kind::world_writable, "Any user may write to it once it is installed."));
  }
  if (findings.size() > count || !is_same_kind || after.kind == EntryKind::symlink) return;
  if (is_file && after.executable && !pair.before->executable) {
    findings.push_back(mode_finding(pair, Kind::made_executable, "Has become executable."));
  } else if (pair.before->mode && after.mode ? pair.before->mode != after.mode
                                             : is_file && pair.before->executable != after.executable) {
    findings.push_back(mode_finding(pair, Kind::mode, "Permissions changed, with no new privilege."));
  }
}

void add_privilege_findings(std::vector<Finding>& findings, const EntryPair& pair) {
  const std::string old_capabilities = pair.before != nullptr ? pair.before->capabilities : "";
  const std::string& capabilities = pair.after->capabilities;
  if (capabilities != old_capabilities) {
    Finding finding =
        capabilities.empty()
            ? finding_about(pair, Kind::mode, "No longer has file capabilities.")
            : finding_about(pair, Kind::file_capabilities,
                            "Has new file capabilities: it runs with part of root's privileges.");
    if (!capabilities.empty()) finding.add_fact("Now", {capabilities});
    if (!old_capabilities.empty()) finding.add_fact("Before", {old_capabilities});
    findings.push_back(std::move(finding));
  }
}

// The owner, or the group.
struct Account {
  std::string ScannedEntry::* name;
  std::uint32_t set_id_bit;
  Kind kind;
  std::string_view noun;
};

void add_account_finding(std::vector<Finding>& findings, const EntryPair& pair, const Account& account) {
  const std::string& now = pair.after->*account.name;
  // A new file of an installed package is root's unless it says otherwise.
  const std::string was = pair.before != nullptr ? pair.before->*account.name : "root";
  const bool is_set_id =
      pair.after->kind == EntryKind::file && (mode_of(pair.after) & account.set_id_bit) != 0;
  if (!accounts_differ(was, now) || (is_set_id && pair.before == nullptr)) return;
  Finding finding = finding_about(
      pair, Kind::owner,
      fmt::format("Its {} {}.", account.noun, pair.before != nullptr ? "changed" : "is not root"));
  if (is_set_id && is_root_account(now)) {
    finding = finding_about(
        pair, account.kind,
        fmt::format("Its {} is now root, whose privileges it gives to whoever runs it.", account.noun));
  } else if (is_set_id && !is_root_account(was)) {
    finding = finding_about(pair, Kind::privileged_program,
                            fmt::format("Runs with the privileges of another {}.", account.noun));
  } else {
    finding.likeness = fmt::format("{} {} {}", account.noun, was, now);
  }
  finding.add_fact("Now", {now});
  if (pair.before != nullptr) finding.add_fact("Before", {was});
  findings.push_back(std::move(finding));
}

std::vector<std::string> attributes_only_of(const ScannedEntry* entry, const ScannedEntry* other) {
  if (entry == nullptr) return {};
  std::vector<std::string> only = entry->attributes;
  std::erase(only, signed_after_packing);  // its contradiction says so
  if (other != nullptr)
    std::erase_if(only,
                  [&](const std::string& text) { return std::ranges::count(other->attributes, text) > 0; });
  return only;
}

void add_attribute_finding(std::vector<Finding>& findings, const EntryPair& pair) {
  const std::vector<std::string> gained = attributes_only_of(pair.after, pair.before);
  const std::vector<std::string> lost = attributes_only_of(pair.before, pair.after);
  if (gained.empty() && lost.empty()) return;
  const auto is_device = [](std::string_view text) {
    return text.starts_with("block device") || text.starts_with("character device");
  };
  // The kernel gives no meaning to these.
  const auto is_plain = [](std::string_view text) {
    return text.starts_with("extended attribute user.") || text.starts_with("extended attribute com.") ||
           text == "FIFO" || text == "socket";
  };
  Finding finding =
      std::ranges::any_of(gained, is_device)
          ? finding_about(pair, Kind::access_list, "A device node: whoever may open it reaches that device.")
      : std::ranges::all_of(gained, is_plain)
          ? finding_about(pair, Kind::mode, "Attributes changed, with no new privilege.")
          : finding_about(pair, Kind::access_list,
                          "Has a new ACL or security attribute, so its mode does not show who may use it.");
  finding.add_fact("Now", gained);
  finding.add_fact("Before", lost);
  finding.likeness = join(gained) + " for " + join(lost);
  findings.push_back(std::move(finding));
}

// Any change to an entry with two meanings may be a change to the one that REA does not show.
void add_ambiguity_finding(std::vector<Finding>& findings, const EntryPair& pair) {
  std::string cause = pair.after->ambiguity;
  if (cause.empty() && pair.before != nullptr && pair.before->outside_members != pair.after->outside_members)
    cause = "In one package these bytes are a member, and in the other they lie outside the members.";
  if (!cause.empty()) {
    findings.push_back(finding_about(
        pair, Kind::ambiguous_archive,
        "Tools disagree on what the archive holds here, so what is installed may not be what is shown."));
    findings.back().add_fact("Cause", {cause});
    findings.back().likeness = cause;
  } else if (pair.before != nullptr && !pair.before->ambiguity.empty()) {
    findings.push_back(
        finding_about(pair, Kind::container, "Tools no longer disagree on what the archive holds here."));
    findings.back().add_fact("Before", {pair.before->ambiguity});
  }
}

}  // namespace

bool EntryPair::is_unchanged() const {
  if (match != Match::same_path || !has_same_content() || before->capabilities != after->capabilities)
    return false;
  if (before->attributes != after->attributes || before->ambiguity != after->ambiguity ||
      before->outside_members != after->outside_members || accounts_differ(before->owner, after->owner) ||
      accounts_differ(before->group, after->group))
    return false;
  if (after->kind == EntryKind::symlink) return true;
  if (before->mode && after->mode) return before->mode == after->mode;
  // Where only one format records modes, a dangerous bit is still news.
  return (after->mode.value_or(0) & 06000) == 0 &&
         (after->kind == EntryKind::directory || before->executable == after->executable);
}

Finding finding_about(const EntryPair& pair, Kind kind, std::string reason) {
  const bool was_elsewhere = pair.is_paired() && pair.match != Match::same_path;
  return {.kind = kind,
          .path = pair.path(),
          .old_path = was_elsewhere ? pair.before->path : "",
          .reason = std::move(reason)};
}

void add_metadata_findings(std::vector<Finding>& findings, const EntryPair& pair) {
  add_contradiction(findings, pair, pair.after);
  add_contradiction(findings, pair, pair.before);
  // It is listed only while it gives unusual rights, so its coming or going is a change of those.
  if (!pair.is_paired() && is_root_of_tar(pair.latest()) &&
      (pair.after == nullptr || (!is_open_to_all(pair.after) && pair.after->attributes.empty())))
    findings.push_back(finding_about(pair, Kind::mode, "Permissions changed, with no new privilege."));
  if (pair.after == nullptr) return;
  add_mode_findings(findings, pair);
  add_privilege_findings(findings, pair);
  add_account_finding(findings, pair, {&ScannedEntry::owner, setuid_bit, Kind::setuid, "owner"});
  add_account_finding(findings, pair, {&ScannedEntry::group, setgid_bit, Kind::setgid, "group"});
  add_attribute_finding(findings, pair);
  add_ambiguity_finding(findings, pair);
}

}  // namespace rea::explain
