#include "workers/artifact/images/image.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/shared/paths.h"
#include "ipc/shared/text.h"
#include "ipc/shared/words.h"
#include "workers/artifact/images/installed.h"
#include "workers/artifact/images/manifests.h"
#include "workers/artifact/names.h"

namespace rea::artifact::images {
namespace {

constexpr const char* plain_remedy = "pass image=none (--image none) to open it as it is stored";

void read_settings(ImageFacts& facts, const Value& config) {
  const auto set = [&](ImageSetting setting, std::vector<std::string> values) {
    facts.settings.at(static_cast<std::size_t>(setting)) = std::move(values);
  };
  const auto keys_of = [&](const char* key) {
    std::vector<std::string> keys;
    for (auto& [name, value] : config[key].members()) keys.push_back(std::move(name));
    return keys;
  };
  set(ImageSetting::user, config["User"].texts());
  set(ImageSetting::entry_point, config["Entrypoint"].texts());
  set(ImageSetting::command, config["Cmd"].texts());
  set(ImageSetting::environment, config["Env"].texts());
  set(ImageSetting::ports, keys_of("ExposedPorts"));
  set(ImageSetting::volumes, keys_of("Volumes"));
  set(ImageSetting::working_folder, config["WorkingDir"].texts());
  set(ImageSetting::health_check, config["Healthcheck"]["Test"].texts());
  set(ImageSetting::on_build, config["OnBuild"].texts());
  std::vector<std::string> labels;
  for (const auto& [name, value] : config["Labels"].members()) labels.push_back(name + '=' + value.text());
  set(ImageSetting::labels, std::move(labels));
}

ImageFacts read_configuration(const Store& store, const Manifest& manifest) {
  const Value document = read_document(store, *manifest.config);
  ImageFacts facts{.name = manifest.tags.empty() ? "" : manifest.tags.front(),
                   .platform = manifest.platforms.front()};
  read_settings(facts, document["config"]);
  for (const std::string& id : document["rootfs"]["diff_ids"].texts()) {
    const std::optional<Digest> digest =
        id.starts_with("sha256:") ? Digest::from_hex(id.substr(7)) : std::nullopt;
    if (!digest) throw Damage(fmt::format("it names a layer by {}, which is no SHA-256 digest", quote(id)));
    facts.layers.push_back({*digest});
  }
  if (facts.layers.size() != manifest.layers.size()) {
    throw Damage(fmt::format("its manifest has {} and its configuration {}",
                             counted(manifest.layers.size(), "layer"), facts.layers.size()));
  }
  auto layer = facts.layers.begin();
  for (const Value& step : document["history"].elements()) {
    if (layer != facts.layers.end() && !step["empty_layer"].is_true())
      layer++->created_by = step["created_by"].text();
  }
  return facts;
}

class ImageLoader {
 public:
  ImageLoader(std::unique_ptr<Store> store, const ScanOptions& options, Activity& activity)
      : options_(options), activity_(activity), store_(*store), image_{.store = std::move(store)} {}

  // Nothing is parsed before its digest has been checked, where one is known.
  std::optional<Image> run(bool is_folder) && {
    image_.limitations = store_.limitations;
    const bool is_layout = store_.find("oci-layout") != nullptr;
    const bool is_skopeo_folder = store_.is_skopeo_folder();
    for (const Store::File& file : store_.files) {
      const std::string& path = file.entry().path;
      if ((is_layout && folder_of(path) == "blobs/sha256") || (is_skopeo_folder && is_skopeo_blob(path)))
        check_name(path);
    }
    if (!image_.contradictions.empty()) return without_layers();
    const std::vector<Manifest> manifests = find_manifests(store_);
    if (manifests.empty()) return std::nullopt;
    for (const Manifest& manifest : manifests) note_parts(manifest);
    if (!image_.contradictions.empty()) return without_layers();
    std::ranges::sort(image_.parts);

    const auto [manifest, others] = choose_manifest(manifests, options_.image);
    ImageFacts facts = read_configuration(store_, *manifest);
    std::vector<Layer> layers;
    for (const Store::File* blob : manifest->layers)
      layers.push_back({.blob = blob, .declared = facts.layers[layers.size()].diff_id});
    read_layers(store_, layers, options_, activity_);
    for (const Layer& layer : layers) check(*layer.blob, layer.declared, layer.observed);
    if (!image_.contradictions.empty()) return without_layers();

    if (!others.empty()) image_.limitations.push_back(others);
    if (is_folder) facts.layout = layout();
    image_.config = manifest->config;
    image_.layers = std::move(layers);
    apply_layers(facts);
    image_.facts = std::make_shared<const ImageFacts>(std::move(facts));
    return std::move(image_);
  }

 private:
  void note_parts(const Manifest& manifest) {
    // It is the image's id, and in Docker's older form nothing else vouches for the configuration.
    check_name(manifest.config->entry().path);
    image_.parts.push_back(*manifest.config->entry().sha256);
    for (const Store::File* layer : manifest.layers) {
      if (layer != nullptr) image_.parts.push_back(*layer->entry().sha256);
    }
  }

  void check_name(const std::string& path) {
    const Store::File* file = store_.find(path);
    const std::optional<Digest> declared = digest_in_name(path);
    if (file != nullptr && declared) check(*file, *declared, *file->entry().sha256);
  }

  void check(const Store::File& file, const Digest& declared, const Digest& observed) {
    if (declared == observed) return;
    const std::string& path = file.entry().path;
    if (!options_.records_contradictions) {
      throw Failure(ErrorCode::artifact_integrity_mismatch,
                    fmt::format("{} does not match the SHA-256 that the image declares for it.", quote(path)),
                    fmt::format("Pull or save the image again, or {}.", plain_remedy))
          .with("logical_path", path)
          .with("declared_sha256", declared.hex())
          .with("calculated_sha256", observed.hex())
          .with("unpacked", false);
    }
    image_.contradictions.try_emplace(&file, IntegrityContradiction{declared, observed});
  }

  Image without_layers() {
    image_.limitations.emplace_back(
        "The image contradicts its own digests, so its layers were not applied. Its files are listed as "
        "stored.");
    return std::move(image_);
  }

  [[nodiscard]] std::vector<ScannedEntry> layout() const {
    if (store_.files.size() > ImageFacts::max_layout_entries)
      throw Damage(fmt::format("its folder has over {}", counted(ImageFacts::max_layout_entries, "file")));
    std::vector<ScannedEntry> entries;
    for (const Store::File& file : store_.files) entries.push_back(file.entry());
    return entries;
  }

  void apply_layers(ImageFacts& facts) {
    for (std::size_t number = 1; const Layer& layer : image_.layers) {
      for (const std::string& limitation : layer.limitations)
        image_.limitations.push_back(fmt::format("Layer {}: {}", number, limitation));
      ++number;
    }
    FileSystem files(image_.layers, options_.limits);
    if (options_.describes_image) {
      LayerCursor cursor(store_, image_.layers, activity_);
      describe_installed(facts, files, image_.layers, cursor);
    }
    image_.names = std::move(files).list();
  }

  const ScanOptions& options_;
  Activity& activity_;
  const Store& store_;
  Image image_;
};

// Null if it cannot be listed, which the plain reader will then say in its own words, or get past.
std::unique_ptr<Store> store_of(const Root& root, const ScanOptions& options, Activity& activity) try {
  return std::make_unique<Store>(root, options, activity);
} catch (const Damage&) {
  return nullptr;
} catch (const Failure& failure) {
  const ErrorCode code = failure.error().code;
  if (code != ErrorCode::artifact_operation_failed && code != ErrorCode::truncated) throw;
  return nullptr;
}

std::shared_ptr<const Image> read_image(const Root& root, const ScanOptions& options,
                                        Activity& activity) try {
  if (options.image == ScanOptions::no_image || (options.image.empty() && !looks_like_image(root)))
    return nullptr;
  std::unique_ptr<Store> store = store_of(root, options, activity);
  if (!store) return nullptr;
  std::optional<Image> image = ImageLoader(std::move(store), options, activity).run(!root.file);
  return image ? std::make_shared<const Image>(std::move(*image)) : nullptr;
} catch (const Changed& change) {
  throw unreadable(root.name, change);
} catch (const Damage& damage) {
  throw artifact_failure(
      ArtifactFault::format,
      fmt::format("Cannot open {} as a container image: {}.", quote(root.name), damage.what()),
      fmt::format("Get a whole copy, or {}.", plain_remedy));
}

}  // namespace

std::shared_ptr<const Image> load_image(const Root& root, const ScanOptions& options, Activity& activity) {
  if (!root.image) root.image = read_image(root, options, activity);
  return *root.image;
}

}  // namespace rea::artifact::images
