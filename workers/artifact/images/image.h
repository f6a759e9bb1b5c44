#pragma once

// A container image: an OCI layout, or what `docker save` or `skopeo copy ... dir:` writes, as a tar or a
// folder.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ipc/image.h"
#include "workers/artifact/images/file_system.h"

namespace rea::artifact::images {

struct Image {
  std::unique_ptr<Store> store;
  std::vector<std::string> limitations;
  std::map<const Store::File*, IntegrityContradiction> contradictions;  // if the options allow any

  // Only if there are none.
  std::shared_ptr<const ImageFacts> facts;
  const Store::File* config = nullptr;
  std::vector<Layer> layers;
  std::vector<Listed> names;
  std::vector<Digest> parts;  // sorted: the configurations and layers of all the store's images
};

// Null if the root, a tar or a folder, is no image or is not to be opened as one. Every digest has been
// checked, and every file of the layers hashed. The root keeps the answer.
std::shared_ptr<const Image> load_image(const Root& root, const ScanOptions& options, Activity& activity);

// Whose bytes the caller means to read. Any other file comes with its digest.
enum class Reading : std::uint8_t {
  nothing,
  files,       // those of the layers, and any beside the image
  everything,  // but for the layers themselves, whose files speak for them
  on_request,
};

// The file system that a container would see, then all else that the image holds.
ContainerPtr open_image(std::shared_ptr<const Image> image, Reading reading, Activity& activity);

}  // namespace rea::artifact::images
