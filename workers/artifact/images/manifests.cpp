#include "workers/artifact/images/manifests.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ipc/image.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"

namespace rea::artifact::images {
namespace {

// Not the host's, so that an answer does not depend on where it was made.
constexpr std::string_view usual_platform = "linux/amd64";
constexpr std::string_view digest_prefix = "sha256:";
constexpr std::size_t short_digest = digest_prefix.size() + 12;

// An index can list another many times over, and that one likewise.
constexpr std::uint64_t max_bytes_of_documents = 64 << 20;
constexpr std::size_t max_references = 10'000;
constexpr int max_nested_indexes = 8;

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

// Runtimes take "arm64/v8" and "arm64" for the same.
std::string plain_platform(std::string platform) {
  if (platform.ends_with("arm64/v8")) platform.erase(platform.rfind('/'));
  return platform;
}

std::string platform_in(const Value& object) {
  std::string platform;
  for (const char* key : {"os", "architecture", "variant"}) {
    if (const std::string part = object[key].text(); !part.empty())
      platform += (platform.empty() ? "" : "/") + part;
  }
  return plain_platform(std::move(platform));
}

void add_name(std::vector<std::string>& names, std::string_view name) {
  constexpr std::size_t most_names = 100;
  constexpr std::size_t longest_name = 512;
  name = utf8_prefix(name, longest_name);
  if (!name.empty() && names.size() < most_names && std::ranges::count(names, name) == 0)
    names.emplace_back(name);
}

class ManifestFinder {
 public:
  explicit ManifestFinder(const Store& store) : store_(store) {}

  std::vector<Manifest> run() && {
    // Docker 25 and later write both. Which counts depends on the runtime, so both are heeded.
    if (const Store::File* list = store_.find("manifest.json")) {
      read_docker_list(*list);
      if (found_.empty() && store_.is_skopeo_folder()) read_skopeo_folder(*list);
    }
    if (const Store::File* index = store_.find("index.json");
        index != nullptr && store_.find("oci-layout") != nullptr)
      read_index(read(*index), {}, 0);
    if (found_.empty() && !missing_.empty()) throw Damage(fmt::format("it lacks {}", quote(missing_)));
    return std::move(found_);
  }

 private:
  struct BlobNames {
    std::string_view folder;
    std::string_view manifest_suffix;
  };

  Value read(const Store::File& file) {
    if ((bytes_read_ += file.entry().size) > max_bytes_of_documents || ++references_ > max_references) {
      throw Damage(fmt::format("it has over {} or {} of manifests and configurations",
                               counted(max_references, "file"), human_bytes(max_bytes_of_documents)));
    }
    return read_document(store_, file);
  }

  // Other programs use the same name, so only a list of images is one.
  std::vector<Value> docker_images_in(const Store::File& list) {
    try {
      std::vector<Value> images = read(list).elements();
      if (!images.empty() && images[0]["Layers"].is_present() && !images[0]["Config"].text().empty())
        return images;
    } catch (const Changed&) {
      throw;
    } catch (const Damage&) {
      const auto is_named_by_digest = [](const Store::File& file) {
        return digest_in_name(file.entry().path).has_value();
      };
      const std::string text = read_all(*store_.open(list), max_document_bytes).value_or("");
      if (mentions(text, "\"Layers\"") && std::ranges::any_of(store_.files, is_named_by_digest)) throw;
    }
    return {};
  }

  void read_docker_list(const Store::File& list) {
    for (const Value& image : docker_images_in(list)) {
      Manifest manifest;
      for (const std::string& tag : image["RepoTags"].texts()) add_name(manifest.tags, tag);
      add(std::move(manifest), image["Config"].text(), image["Layers"].texts());
    }
  }

  void read_skopeo_folder(const Store::File& top) {
    const BlobNames usual = std::exchange(blob_names_, {"", skopeo_manifest_suffix});
    read_index_or_manifest(top, {.digests = {std::string(digest_prefix) + top.entry().sha256->hex()}}, 0);
    blob_names_ = usual;
  }

  [[nodiscard]] std::string blob_path(const Value& descriptor) const {
    const std::string digest = descriptor["digest"].text();
    if (!digest.starts_with(digest_prefix) || !Digest::from_hex(digest.substr(digest_prefix.size())))
      throw Damage(fmt::format("it names a blob by {}, which is no SHA-256 digest", quote(digest)));
    return std::string(blob_names_.folder) + digest.substr(digest_prefix.size());
  }

  void read_index(const Value& index, const Manifest& outer, int depth) {
    if (depth == max_nested_indexes) throw Damage(fmt::format("its indexes are nested over {} deep", depth));
    for (const Value& descriptor : index["manifests"].elements()) {
      const std::string type = descriptor["mediaType"].text();
      const std::string platform = platform_in(descriptor["platform"]);
      // BuildKit lists its attestations under a platform that nothing runs.
      if ((!type.empty() && !mentions(type, ".manifest.") && !mentions(type, ".index.")) ||
          platform == "unknown/unknown")
        continue;
      // An export often keeps the whole index, and the blobs of one platform.
      const Store::File* blob = find(blob_path(descriptor).append(blob_names_.manifest_suffix));
      if (blob == nullptr) continue;
      Manifest manifest{.tags = outer.tags, .digests = outer.digests};
      for (const char* key : {"io.containerd.image.name", "org.opencontainers.image.ref.name"})
        add_name(manifest.tags, descriptor["annotations"][key].text());
      add_name(manifest.platforms, platform);
      add_name(manifest.digests, descriptor["digest"].text());
      read_index_or_manifest(*blob, std::move(manifest), depth + 1);
    }
  }

  void read_index_or_manifest(const Store::File& file, Manifest manifest, int depth) {
    const Value document = read(file);
    if (document["manifests"].is_present() && document["layers"].is_present())
      throw Damage(fmt::format("{} is both an index and a manifest", quote(file.entry().path)));
    document["manifests"].is_present() ? read_index(document, manifest, depth)
                                       : read_manifest(document, std::move(manifest));
  }

  // Charts, signatures and other artifacts are stored in the same way.
  void read_manifest(const Value& document, Manifest manifest) {
    const Value config = document["config"];
    if (!config.is_present() ||
        !is_one_of(config["mediaType"].text(), {"", "application/vnd.oci.image.config.v1+json",
                                                "application/vnd.docker.container.image.v1+json"}))
      return;
    std::vector<std::string> layers;
    for (const Value& layer : document["layers"].elements()) {
      const std::string type = layer["mediaType"].text();
      if (type.ends_with("json")) return;
      if (type.ends_with("+encrypted")) manifest.is_encrypted = true;
      layers.push_back(blob_path(layer));
    }
    add(std::move(manifest), blob_path(config), layers);
  }

  const Store::File* find(const std::string& path) {
    const Store::File* file = store_.find(path);
    if (file == nullptr && missing_.empty()) missing_ = path;
    return file;
  }

  void add(Manifest manifest, const std::string& config, const std::vector<std::string>& layers) {
    if (layers.size() > ImageFacts::max_layers)
      throw Damage(fmt::format("it has {}, over the limit of {}", counted(layers.size(), "layer"),
                               counted(ImageFacts::max_layers, "")));
    manifest.config = find(config);
    if (manifest.config == nullptr) return;
    add_name(manifest.digests, std::string(digest_prefix) + manifest.config->entry().sha256->hex());
    if (manifest.platforms.empty()) add_name(manifest.platforms, platform_in(read(*manifest.config)));
    if (manifest.platforms.empty()) manifest.platforms.emplace_back("unknown");
    for (const std::string& path : layers) {
      manifest.layers.push_back(find(path));
      if (manifest.layers.back() == nullptr) manifest.missing = path;
    }
    // A configuration holds the digests of its layers, so it alone tells one image from another.
    const auto twin = std::ranges::find_if(found_, [&](const Manifest& other) {
      return other.config->entry().sha256 == manifest.config->entry().sha256;
    });
    if (twin == found_.end()) return found_.push_back(std::move(manifest));
    if (!twin->missing.empty()) std::swap(*twin, manifest);
    for (const auto names : {&Manifest::tags, &Manifest::platforms, &Manifest::digests}) {
      for (const std::string& name : manifest.*names) add_name((*twin).*names, name);
    }
  }

  const Store& store_;
  BlobNames blob_names_{"blobs/sha256/", ""};
  std::vector<Manifest> found_;
  std::string missing_;  // the first file that was named and is not there
  std::uint64_t bytes_read_ = 0;
  std::size_t references_ = 0;
};

bool answers_to(const Manifest& manifest, std::string_view name) {
  const std::string term(name);
  const auto is_platform = [&](const std::string& own) {
    const std::string start = plain_platform(term) + '/';
    return (own + '/').starts_with(start) || (own + '/').starts_with("linux/" + start);
  };
  const auto is_tag = [&](const std::string& own) {
    return own == term || own.ends_with('/' + term) || own.ends_with(':' + term);
  };
  const auto is_digest = [&](const std::string& own) {
    return term.size() >= short_digest && own.starts_with(term);
  };
  return std::ranges::any_of(manifest.platforms, is_platform) || std::ranges::any_of(manifest.tags, is_tag) ||
         std::ranges::any_of(manifest.digests, is_digest);
}

bool answers_to_all(const Manifest& manifest, std::string_view names) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    if (!answers_to(manifest, trim(name))) return false;
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
  return true;
}

std::string described(const std::vector<const Manifest*>& manifests) {
  constexpr std::size_t most_named = 12;
  std::vector<std::string> names;
  for (const Manifest* manifest : manifests) {
    if (names.size() == most_named)
      return fmt::format("{} and {} more", join(names, "; "), manifests.size() - most_named);
    names.push_back(manifest->description());
  }
  return join(names, "; ");
}

}  // namespace

std::string Manifest::description() const {
  const std::string digest = std::string(digest_prefix) + config->entry().sha256->hex();
  const std::string details =
      printable(utf8_prefix(platforms.front(), 40)) + ", " + digest.substr(0, short_digest);
  return fmt::format("{}({})", tags.empty() ? "" : quote(tags.front()) + " ", details);
}

Value read_document(const Store& store, const Store::File& file) {
  const std::string& path = file.entry().path;
  const std::optional<std::string> text = read_all(*store.open(file), max_document_bytes);
  if (!text) throw Damage(fmt::format("{} has over {}", quote(path), human_bytes(max_document_bytes)));
  return Value::parse(*text, path);
}

std::vector<Manifest> find_manifests(const Store& store) {
  return ManifestFinder(store).run();
}

Choice choose_manifest(const std::vector<Manifest>& manifests, std::string_view wanted) {
  std::vector<const Manifest*> all;
  std::vector<const Manifest*> fitting;
  for (const Manifest& manifest : manifests) {
    all.push_back(&manifest);
    if (answers_to_all(manifest, wanted)) fitting.push_back(&manifest);
  }
  if (fitting.empty()) {
    throw Failure(ErrorCode::invalid_request,
                  fmt::format("No image here is {}. It holds {}.", quote(wanted), described(all)),
                  "Give image (--image) one of those platforms, tags or digests, or several with commas.");
  }
  const auto best = std::ranges::min_element(fitting, {}, [](const Manifest* manifest) {
    return std::pair(!manifest->missing.empty(), !answers_to(*manifest, usual_platform));
  });
  Choice choice{.manifest = *best};
  if (!choice.manifest->missing.empty())
    throw Damage(fmt::format("it lacks the layer {}", quote(choice.manifest->missing)));
  if (choice.manifest->is_encrypted) {
    throw artifact_failure(ArtifactFault::unavailable, "The image's layers are encrypted.",
                           "Decrypt it with `skopeo copy --decryption-key`, and open the result.");
  }
  fitting.erase(best);
  if (fitting.empty()) return choice;
  choice.limitation = fmt::format(
      "Of {} images, only {} was opened. The rest: {}. Choose one with image (--image, --platform).",
      fitting.size() + 1, choice.manifest->description(), described(fitting));
  return choice;
}

}  // namespace rea::artifact::images
