#include "workers/content/server.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "ipc/content.capnp.h"
#include "ipc/error.h"
#include "workers/content/compare.h"

namespace rea::content {
namespace {

using Wire = wire::Content;

Question decode(Wire::Question::Reader encoded) {
  Question question{.path = std::string(view(encoded.getPath())),
                    .role = static_cast<Role>(encoded.getRole()),
                    .detail_bytes = encoded.getDetailBytes(),
                    .quotes_noise = encoded.getQuotesNoise()};
  for (const auto substitution : encoded.getSubstitutions()) {
    question.substitutions.push_back({std::string(view(substitution.getBefore())),
                                      std::string(view(substitution.getAfter())),
                                      static_cast<Noise>(substitution.getNoise())});
  }
  return question;
}

void encode(const std::vector<std::string>& texts, capnp::List<capnp::Data>::Builder out) {
  for (unsigned index = 0; index < texts.size(); ++index) out.set(index, as_data(texts[index]));
}

template <class Enumeration>
void encode(const std::set<Enumeration>& members, capnp::List<std::uint8_t>::Builder out) {
  unsigned index = 0;
  for (const Enumeration member : members) out.set(index++, static_cast<std::uint8_t>(member));
}

void encode(const Hunk& hunk, Wire::Hunk::Builder out) {
  out.setOldLine(hunk.old_line);
  out.setNewLine(hunk.new_line);
  out.setHeading(as_data(hunk.heading));
  encode(hunk.lines, out.initLines(hunk.lines.size()));
  out.setFocus(hunk.focus);
  out.setOmittedLines(hunk.omitted_lines);
  out.setInterest(static_cast<std::uint8_t>(hunk.interest));
}

void encode(const Observation& observation, Wire::Observation::Builder out) {
  out.setTopic(static_cast<std::uint8_t>(observation.topic));
  encode(observation.values, out.initValues(observation.values.size()));
  out.setTotal(observation.total);
}

void encode(const Substitution& version, Wire::Substitution::Builder out) {
  out.setBefore(as_data(version.before));
  out.setAfter(as_data(version.after));
}

template <class Item, class List>
void encode_each(const std::vector<Item>& items, List out) {
  for (unsigned index = 0; index < items.size(); ++index) encode(items[index], out[index]);
}

void encode(const Report& report, Wire::Report::Builder out) {
  out.setForm(static_cast<std::uint8_t>(report.form));
  encode(report.noise, out.initNoise(report.noise.size()));
  out.setAddedLines(report.added_lines);
  out.setRemovedLines(report.removed_lines);
  out.setHunkCount(report.hunk_count);
  encode_each(report.hunks, out.initHunks(report.hunks.size()));
  out.setChangeDigest(as_data(report.change_digest));
  encode_each(report.observations, out.initObservations(report.observations.size()));
  encode(report.caveats, out.initCaveats(report.caveats.size()));
  out.setPackageName(as_data(report.package_name));
  encode_each(report.versions, out.initVersions(report.versions.size()));
  out.setInstallCommands(as_data(report.install_commands));
}

// The broker has sealed the file, so it can neither change nor shrink under the mapping.
class MappedRange {
 public:
  MappedRange(int file, Wire::Source::Reader range)
      : lead_(range.getOffset() % static_cast<std::size_t>(getpagesize())), length_(range.getLength()) {
    if (range.getOffset() + length_ > static_cast<std::uint64_t>(status_of(file).st_size)) {
      throw Failure(ErrorCode::unreadable_output, "The fetched bytes are shorter than declared.",
                    "Run the comparison again.");
    }
    start_ = mmap(nullptr, mapped_size(), PROT_READ, MAP_PRIVATE, file,
                  static_cast<off_t>(range.getOffset() - lead_));
    if (start_ == MAP_FAILED) throw_errno("map a fetched file");
  }
  MappedRange(const MappedRange&) = delete;
  MappedRange& operator=(const MappedRange&) = delete;
  ~MappedRange() { munmap(start_, mapped_size()); }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(start_) + lead_, length_}; }

 private:
  [[nodiscard]] std::size_t mapped_size() const { return std::max<std::size_t>(lead_ + length_, 1); }

  std::size_t lead_;
  std::size_t length_;
  void* start_ = nullptr;
};

class Server final : public Wire::Server {
 public:
  explicit Server(LentDescriptors& lent) : lent_(lent) {}

  kj::Promise<void> compare(CompareContext context) override {
    return answer(context, [&](auto params, auto results) {
      std::optional<MappedRange> before;
      if (params.hasLeft()) before.emplace(file_of(params.getLeft()), params.getLeft());
      const MappedRange after(file_of(params.getRight()), params.getRight());
      encode(content::compare(decode(params.getQuestion()),
                              before ? std::optional(before->bytes()) : std::nullopt, after.bytes()),
             results.initReport());
    });
  }

 private:
  int file_of(Wire::Source::Reader source) {
    Fd& file = files_[source.getSlot()];
    if (!file) file = lent_.take(source.getSlot());
    return file.get();
  }

  LentDescriptors& lent_;
  std::map<std::uint32_t, Fd> files_;
};

}  // namespace

capnp::Capability::Client make_server(LentDescriptors& lent) {
  return kj::heap<Server>(lent);
}

}  // namespace rea::content
