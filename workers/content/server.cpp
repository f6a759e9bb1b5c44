#include "workers/content/server.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "ipc/components_wire.h"
#include "ipc/content_wire.h"
#include "ipc/error.h"
#include "workers/content/android_files.h"
#include "workers/content/compare.h"
#include "workers/content/components/components.h"
#include "workers/content/profile/profile.h"
#include "workers/content/reach/survey.h"

namespace rea::content {
namespace {

using Wire = wire::Content;

Question decode(Wire::Question::Reader encoded) {
  Question question{.path = std::string(view(encoded.getPath())),
                    .use = content::decode(encoded.getUse()),
                    .is_newly_used = encoded.getIsNewlyUsed(),
                    .detail_bytes = encoded.getDetailBytes(),
                    .quotes_noise = encoded.getQuotesNoise()};
  for (const auto version : encoded.getVersions()) question.versions.push_back(content::decode(version));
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
  out.setEditKind(static_cast<std::uint8_t>(hunk.appraisal.kind));
  out.setWeight(hunk.appraisal.weight);
  out.setOmittedLines(hunk.omitted_lines);
  out.setInterest(static_cast<std::uint8_t>(hunk.interest));
}

void encode(const Observation& observation, Wire::Observation::Builder out) {
  out.setTopic(static_cast<std::uint8_t>(observation.topic));
  encode(observation.values, out.initValues(observation.values.size()));
  out.setTotal(observation.total);
}

void encode(const Sign& sign, Wire::Sign::Builder out) {
  out.setTopic(static_cast<std::uint8_t>(sign.topic));
  out.setLine(sign.line);
  out.setFunction(as_data(sign.function));
  out.setText(as_data(sign.text));
  out.setHost(as_data(sign.host));
  out.setMore(sign.more);
}

using content::encode;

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
  encode_each(report.versions, out.initVersions(report.versions.size()));
}

void encode(const Profile& profile, Wire::Profile::Builder out) {
  encode(profile.report, out.initReport());
  encode_each(profile.signs, out.initSigns(profile.signs.size()));
  out.setLanguage(as_data(profile.language));
  out.setGist(as_data(profile.gist));
  out.setIsMasquerade(profile.is_masquerade);
  out.setStartsNothing(profile.starts_nothing);
  out.setIsObject(profile.is_object);
  out.setDamage(as_data(profile.damage));
  if (!profile.identity) return;
  auto identity = out.initIdentity();
  identity.setEcosystem(as_data(profile.identity->ecosystem));
  identity.setName(as_data(profile.identity->name));
  identity.setVersion(as_data(profile.identity->version));
  identity.setDescription(as_data(profile.identity->description));
  identity.setLicense(as_data(profile.identity->license));
}

// The session has sealed the file, so it can neither change nor shrink under the mapping.
class MappedFile {
 public:
  explicit MappedFile(const Fd& file) : size_(status_of(file.get()).st_size) {
    start_ = mmap(nullptr, std::max<std::size_t>(size_, 1), PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start_ == MAP_FAILED) throw_errno("map a fetched file");
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { munmap(start_, std::max<std::size_t>(size_, 1)); }

  [[nodiscard]] std::string_view range(std::uint64_t offset, std::uint64_t length) const {
    if (offset > size_ || length > size_ - offset) {
      throw Failure(ErrorCode::unreadable_output, "The fetched bytes are shorter than declared.",
                    "Run the comparison again.");
    }
    return {static_cast<const char*>(start_) + offset, length};
  }

 private:
  std::size_t size_;
  void* start_ = nullptr;
};

class Server final : public Wire::Server {
 public:
  explicit Server(LentDescriptors& lent) : lent_(lent) {}

  kj::Promise<void> compare(CompareContext context) override {
    return answer(context, [&](auto params, auto results) {
      const auto before = params.hasLeft() ? std::optional(bytes_of(params.getLeft())) : std::nullopt;
      encode(content::compare(decode(params.getQuestion()), before, bytes_of(params.getRight()), renames_),
             results.initReport());
    });
  }

  kj::Promise<void> decodeAndroid(DecodeAndroidContext context) override {
    return answer(context, [&](auto params, auto results) {
      const std::string_view file = bytes_of(params.getFile());
      if (!is_android_resource(file)) return;
      const auto [text, damage] =
          decode_android_resource(file, params.hasTable() ? bytes_of(params.getTable()) : "");
      results.setIsDecoded(true);
      results.setText(as_data(
          std::string_view(text).substr(std::min(params.getOffset(), text.size()), params.getLength())));
      results.setSize(text.size());
      results.setDamage(as_data(damage));
    });
  }

  kj::Promise<void> addRenames(AddRenamesContext context) override {
    return answer(context, [&](auto params, auto /*results*/) {
      for (const auto rename : params.getRenames())
        renames_.emplace(view(rename.getBefore()), view(rename.getAfter()));
    });
  }

  kj::Promise<void> addFiles(AddFilesContext context) override {
    return answer(context, [&](auto params, auto /*results*/) {
      for (const auto encoded : params.getFiles()) {
        PackageFile& file = surveyed_.emplace_back();
        file.entry = {std::string(view(encoded.getPath())), encoded.getIsNew(), encoded.getIsProgram()};
        if (encoded.hasLinkTarget()) file.entry.link_target = view(encoded.getLinkTarget());
        file.entry.is_record = encoded.getIsRecord();
        if (encoded.hasBytes()) file.bytes = bytes_of(encoded.getBytes());
      }
    });
  }

  kj::Promise<void> survey(SurveyContext context) override {
    return answer(context, [&](auto /*params*/, auto results) {
      const Survey found = content::survey(std::exchange(surveyed_, {}));
      encode_each(found.uses, results.initUses(found.uses.size()));
      encode(found.old_abilities, results.initOldAbilities(found.old_abilities.size()));
    });
  }

  kj::Promise<void> components(ComponentsContext context) override {
    return answer(context, [&](auto params, auto results) {
      encode(find_components(std::exchange(surveyed_, {}), view(params.getPackageName())),
             results.initComponents());
    });
  }

  kj::Promise<void> profile(ProfileContext context) override {
    return answer(context, [&](auto params, auto results) {
      const auto files = params.getFiles();
      auto profiles = results.initProfiles(files.size());
      for (unsigned index = 0; index < files.size(); ++index) {
        encode(profile_of(decode(files[index].getQuestion()), bytes_of(files[index].getBytes()),
                          params.getMostSigns()),
               profiles[index]);
      }
    });
  }

 private:
  std::string_view bytes_of(Wire::Source::Reader source) {
    auto file = files_.find(source.getSlot());
    if (file == files_.end()) file = files_.try_emplace(source.getSlot(), lent_.take(source.getSlot())).first;
    return file->second.range(source.getOffset(), source.getLength());
  }

  LentDescriptors& lent_;
  std::map<std::uint32_t, MappedFile> files_;
  Renames renames_;
  std::vector<PackageFile> surveyed_;
};

}  // namespace

capnp::Capability::Client make_server(LentDescriptors& lent) {
  return kj::heap<Server>(lent);
}

}  // namespace rea::content
