#include "workers/reference/server.h"

#include "workers/reference/git_head.h"
#include "workers/reference/source_tree.h"
#include "workers/sandbox/serve.h"

namespace rea::reference {
namespace {

using Source = wire::ReferenceSource;

void write_entry(const SourceEntry& entry, Source::Entry::Builder out) {
  out.setPath(entry.path);
  out.setState(entry.state);
  out.setLimitation(entry.limitation);
  if (entry.sha256) out.setSha256(as_data(*entry.sha256));
  out.setSize(entry.size);
  out.setLinkTarget(entry.link_target);
  out.setParseFailure(entry.imports.failure);
  auto imports = out.initImports(entry.imports.found.size());
  for (const unsigned index : kj::indices(imports)) {
    imports[index].setKind(entry.imports.found[index].kind);
    imports[index].setSpecifier(entry.imports.found[index].specifier);
    imports[index].setIsDynamic(entry.imports.found[index].is_dynamic);
  }
}

void write_tree(const SourceTree& tree, Source::ReadResults::Builder out) {
  auto entries = out.initEntries(tree.entries.size());
  for (const unsigned index : kj::indices(entries)) write_entry(tree.entries[index], entries[index]);

  auto exclusions = out.initExclusions(tree.exclusions.size());
  for (const unsigned index : kj::indices(exclusions)) {
    exclusions[index].setPath(tree.exclusions[index].path);
    exclusions[index].setIsSecret(tree.exclusions[index].is_secret);
  }

  auto limitations = out.initLimitations(tree.limitations.size());
  for (unsigned index = 0; const std::string& limitation : tree.limitations)
    limitations.set(index++, limitation);
}

class Server final : public Source::Server {
 public:
  explicit Server(int root) : root_(root) {}

 protected:
  kj::Promise<void> read(ReadContext context) override {
    return answer(context, [this](auto params, auto results) {
      const std::string root_path = params.getRootPath();
      std::vector<std::string> secret_patterns;
      for (const auto pattern : params.getSecretPatterns()) secret_patterns.emplace_back(view(pattern));
      write_tree(read_source_tree(root_, root_path, secret_patterns), results);
      describe_vcs(root_, root_path, results.initVcs());
    });
  }

 private:
  int root_;
};

}  // namespace

capnp::Capability::Client make_server(int root) {
  return kj::heap<Server>(root);
}

}  // namespace rea::reference
