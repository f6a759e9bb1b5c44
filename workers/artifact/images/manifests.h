#pragma once

// Which images a store holds, by OCI's index.json and by the manifest.json of `docker save` or skopeo.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workers/artifact/images/document.h"
#include "workers/artifact/images/store.h"

namespace rea::artifact::images {

struct Manifest {
  std::vector<std::string> tags;
  std::vector<std::string> platforms;  // at least one
  std::vector<std::string> digests;    // of the indexes that lead to it, of itself and of its configuration
  const Store::File* config = nullptr;
  std::vector<const Store::File*> layers;
  std::string missing;  // a layer that the store lacks
  bool is_encrypted = false;

  // "app:2 (linux/amd64, sha256:0123456789ab)"
  [[nodiscard]] std::string description() const;
};

Value read_document(const Store& store, const Store::File& file);

// In the order in which they are listed. None if the store holds other things than images.
std::vector<Manifest> find_manifests(const Store& store);

struct Choice {
  const Manifest* manifest = nullptr;
  std::string limitation;  // names any others that `wanted` fits
};

// `wanted` is as ScanOptions::image. Throws if it fits none.
Choice choose_manifest(const std::vector<Manifest>& manifests, std::string_view wanted);

}  // namespace rea::artifact::images
