#pragma once

#include <string>
#include <vector>

#include "workers/jvm/hierarchy.h"
#include "workers/jvm/sink.h"

namespace rea::jvm {

// For a reader: names as Java writes them, and no index of a constant.
class Spelling final : public Sink {
 public:
  using Sink::Sink;

  void word(std::string_view words) override { text += words; }
  void name(std::string_view name) override;
  void string(std::string_view value) override;
  void type(std::string_view name) override;
  void descriptor(std::string_view descriptor) override;
  void signature(std::string_view generic) override { name(generic); }
  void member(const Constant& member) override;
  void bytes(std::string_view opaque) override;

  std::string text;
};

// For comparing: `shape` has every byte but the names of classes and members, which are in `mentions`.
class Fingerprint final : public Sink {
 public:
  Fingerprint(const ClassSource& source, Budget& budget, const Hierarchy& hierarchy)
      : Sink(source, budget), hierarchy_(hierarchy) {}

  void word(std::string_view words) override { add('w', words); }
  void name(std::string_view name) override { add('n', name); }
  void string(std::string_view value) override;
  void type(std::string_view name) override;
  void descriptor(std::string_view descriptor) override;
  void signature(std::string_view generic) override { descriptor(generic); }
  void member(const Constant& member) override;
  void bytes(std::string_view opaque) override { add('b', opaque); }

  std::string shape;
  std::vector<std::string> mentions;

 private:
  void add(char kind, std::string_view piece);
  void mention(std::string key);

  const Hierarchy& hierarchy_;
  boost::unordered_flat_map<std::string, std::uint32_t, std::hash<std::string>> places_;  // in `mentions`
};

// How an engine::Unit names a member. A class goes by its own name.
std::string key_of(const MemberRef& member);

}  // namespace rea::jvm
