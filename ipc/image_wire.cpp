#include "ipc/image_wire.h"

#include "ipc/artifact_wire.h"
#include "ipc/wire.h"

namespace rea {

void to_wire(const ImageFacts& image, wire::Artifact::Image::Builder out) {
  const auto count = [](const auto& list) { return static_cast<unsigned>(list.size()); };
  out.setName(as_data(image.name));
  out.setPlatform(as_data(image.platform));
  out.setRunsAsRoot(image.runs_as_root);
  auto settings = out.initSettings(count(image.settings));
  for (unsigned setting = 0; const std::vector<std::string>& texts : image.settings) {
    auto values = settings.init(setting++, count(texts));
    for (unsigned index = 0; index < values.size(); ++index) values.set(index, as_data(texts[index]));
  }
  for (auto layer = image.layers.begin(); auto item : out.initLayers(count(image.layers))) {
    item.setDiffId(as_data(layer->diff_id));
    item.setCreatedBy(as_data(layer++->created_by));
  }
  for (auto package = image.packages.begin(); auto item : out.initPackages(count(image.packages))) {
    item.setName(as_data(package->name));
    item.setVersion(as_data(package++->version));
  }
  for (auto entry = image.layout.begin(); auto item : out.initLayout(count(image.layout)))
    to_wire(*entry++, item);
}

std::optional<ImageFacts> from_wire(wire::Artifact::Image::Reader in) {
  if (in.getSettings().size() != ImageFacts::setting_count ||
      in.getLayers().size() > ImageFacts::max_layers || in.getPackages().size() > ImageFacts::max_packages ||
      in.getLayout().size() > ImageFacts::max_layout_entries)
    return std::nullopt;
  ImageFacts image{.name = std::string(view(in.getName())),
                   .platform = std::string(view(in.getPlatform())),
                   .runs_as_root = in.getRunsAsRoot()};
  for (unsigned setting = 0; std::vector<std::string> & texts : image.settings) {
    for (const auto value : in.getSettings()[setting++]) texts.emplace_back(view(value));
  }
  for (const auto item : in.getLayers()) {
    const std::optional<Digest> diff_id = Digest::from_bytes(view(item.getDiffId()));
    if (!diff_id) return std::nullopt;
    image.layers.push_back({*diff_id, std::string(view(item.getCreatedBy()))});
  }
  for (const auto item : in.getPackages())
    image.packages.push_back({std::string(view(item.getName())), std::string(view(item.getVersion()))});
  for (const auto item : in.getLayout()) {
    std::optional<ScannedEntry> entry = from_wire(item);
    if (!entry) return std::nullopt;
    image.layout.push_back(std::move(*entry));
  }
  return image;
}

}  // namespace rea
