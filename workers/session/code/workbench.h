#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "ipc/error.h"
#include "workers/session/code/package_program.h"

namespace rea::analysis {

// A binary with an engine at work on it. Hold `mutex` to use what follows it.
struct OpenBinary {
  std::string key;
  const AnalysisProvider* provider = nullptr;
  TargetIdentity identity;
  std::string name;
  bool is_member = false;
  std::vector<std::string> remarks;  // for every answer

  std::timed_mutex mutex;
  std::unique_ptr<Engine> engine;
  std::shared_ptr<AnnotationLog> annotations;
  std::optional<std::size_t> last_document;
  std::map<std::size_t, Address> cursors;  // by document
  std::map<std::size_t, Linkage> linkages;
};

// The binaries that a session is analysing, so that each is analysed once. Safe on any thread.
class Workbench {
 public:
  struct Choice {
    std::shared_ptr<OpenBinary> binary;
    std::string document;  // what is still to be matched among its documents; empty for the default
    std::shared_ptr<const TargetIdentity> target;
  };

  // The binary that the call's target and `document` argument name, or else the selected one.
  Choice choose(const Call& call);

  // The one that was used last, if any.
  [[nodiscard]] std::shared_ptr<OpenBinary> latest() const;

  void select(const TargetIdentity& target, std::string document);
  [[nodiscard]] std::string selection(const TargetIdentity& target) const;

  // Why the provider last failed on this target; cleared by a success. True if that is news.
  bool set_failure(const TargetIdentity& target, std::optional<std::string> message);
  [[nodiscard]] std::optional<std::string> failure(const TargetIdentity& target) const;

 private:
  // All that is kept of an annotated binary once it has made way for others.
  struct Notes {
    std::shared_ptr<AnnotationLog> annotations;
    std::map<std::size_t, Address> cursors;
  };

  void keep_notes_of(OpenBinary& binary);
  [[nodiscard]] std::optional<Digest> member_digest(const std::string& key) const;
  std::shared_ptr<OpenBinary> find(const std::string& key);
  std::shared_ptr<OpenBinary> add(const Call& call, const AnalysisProvider& provider, std::string key,
                                  Binary binary, bool is_member);
  std::shared_ptr<OpenBinary> open_target(const Call& call, const AnalysisProvider& provider,
                                          const TargetIdentity& target);
  std::shared_ptr<OpenBinary> open_package(const Call& call, const TargetIdentity& target, PackagePart part);
  std::shared_ptr<OpenBinary> open_member(const Call& call, const TargetIdentity& target,
                                          const std::string& path, std::string& why_not);

  mutable std::mutex mutex_;
  std::list<std::shared_ptr<OpenBinary>> binaries_;  // the latest first
  std::map<std::string, Digest> member_digests_;     // by package and path
  std::map<std::string, Notes> notes_;               // by OpenBinary::key
  std::map<std::string, std::string> selections_;
  std::map<std::string, std::string> failures_;
};

// For something wrong with what was asked, which says nothing about the provider's health.
Failure refusal(std::string message, std::string remedy);

}  // namespace rea::analysis
