// An image that has been loaded, as the members of one container.

#include <algorithm>
#include <map>

#include "ipc/shared/paths.h"
#include "ipc/shared/words.h"
#include "workers/artifact/images/image.h"
#include "workers/artifact/member_table.h"

namespace rea::artifact::images {
namespace {

// No runtime reads a blob that no manifest names, nor the rest of these for more than names.
bool has_name_of_record(std::string_view path) {
  const std::string_view folder = folder_of(path);
  if (folder == "blobs/sha256") return Digest::from_hex(file_name(path)).has_value();
  if (Digest::from_hex(folder)) return is_one_of(file_name(path), {"VERSION", "json", "layer.tar"});
  return is_skopeo_blob(path) ||
         is_one_of(path, {"index.json", "manifest.json", "oci-layout", "repositories", "version"});
}

void forget_digest(ScannedEntry& entry) {
  entry.sha256.reset();
  entry.size = 0;
  entry.magic = Magic::none;
}

class ImageReader final : public Container {
 public:
  ImageReader(std::shared_ptr<const Image> image, Reading reading, Activity& activity)
      : image_(std::move(image)), reading_(reading), cursor_(*image_->store, image_->layers, activity) {
    applies_owners = image_->facts != nullptr;
    limitations = image_->limitations;
    is_accounted = image_->store->is_accounted && std::ranges::all_of(image_->layers, &Layer::is_accounted);
    for (const Layer& layer : image_->layers)
      layer_numbers_.emplace(*layer.blob->entry().sha256, ++layer_count_);
    if (image_->config != nullptr)
      queued_.push_back(stored_member(*image_->config, std::string(image_path::config), true));
  }

  std::optional<Member> next() override {
    if (next_name_ < image_->names.size()) return layer_member(next_name_++);
    while (next_file_ < image_->store->files.size()) {
      const Store::File& file = image_->store->files[next_file_++];
      const ScannedEntry& entry = file.entry();
      if (!image_->facts) return stored_member(file, entry.path, false);
      if (entry.kind == EntryKind::directory) continue;
      const bool is_record = has_name_of_record(entry.path) ||
                             (entry.sha256 && std::ranges::binary_search(image_->parts, *entry.sha256));
      return stored_member(
          file, std::string(is_record ? image_path::records : image_path::beside) + entry.path, is_record);
    }
    return next_queued();
  }

  // Every member brings its own way to its bytes.
  StreamPtr open(std::size_t /*handle*/, ScannedEntry& /*entry*/) override {
    return stream_of(std::string());
  }

 private:
  Member layer_member(std::size_t position) {
    const Listed& name = image_->names[position];
    Member member = name.inode ? inode_under(name) : implied_folder();
    ScannedEntry& entry = member.entry;
    entry.path = name.path;
    entry.layer = name.layer;
    entry.package = name.package;
    entry.outside_members = !name.is_visible;
    if (!name.ambiguity.empty()) entry.ambiguity = name.ambiguity;
    if (!name.is_visible && entry.kind == EntryKind::directory) entry.kind = EntryKind::file;
    if (entry.kind != EntryKind::file || !entry.limitation.empty()) return member;

    if (entry.size == 0) {
      forget_digest(entry);
      entry.declared_size = 0;
      member.content = [] { return stream_of(std::string()); };
    } else if (position > 0 && image_->names[position - 1].inode == name.inode) {
      forget_digest(entry);
      entry.declared_size = 0;
      member.hard_link = holder_;
    } else {
      holder_ = name.path;
      // The slices of a universal binary are hashed by the scan.
      if (reading_ != Reading::nothing || entry.magic == Magic::mach_o_universal) forget_digest(entry);
      member.content = [this, inode = name.inode] { return cursor_.open(inode); };
    }
    return member;
  }

  [[nodiscard]] Member inode_under(const Listed& name) const {
    Member member = name.inode.in(image_->layers);
    member.hard_link.clear();
    if (name.header != name.inode) link_to_file(member.entry, name.header.in(image_->layers).entry);
    return member;
  }

  static Member implied_folder() {
    Member member{.entry = {.kind = EntryKind::directory, .owner = "root", .group = "root"}};
    set_mode(member.entry, 0755);
    return member;
  }

  Member stored_member(const Store::File& file, std::string path, bool is_record) const {
    Member member = file.member;
    ScannedEntry& entry = member.entry;
    entry.path = std::move(path);
    if (image_->facts) {
      entry.outside_members = true;
      // No runtime applies them.
      entry.owner.clear();
      entry.group.clear();
    }
    if (const auto found = image_->contradictions.find(&file); found != image_->contradictions.end())
      entry.contradiction = found->second;
    if (!entry.sha256) return member;
    member.content = [this, &file] { return image_->store->open(file); };
    if (const auto layer = layer_numbers_.find(*entry.sha256); is_record && layer != layer_numbers_.end()) {
      entry.layer = layer->second;
      entry.expanded = true;
      entry.accounted = image_->layers[layer->second - 1].is_accounted;
    }
    const bool is_read =
        reading_ == Reading::on_request || !is_record || (reading_ == Reading::everything && !entry.expanded);
    if (is_read) forget_digest(entry);
    return member;
  }

  std::shared_ptr<const Image> image_;
  Reading reading_;
  LayerCursor cursor_;
  std::map<Digest, std::uint32_t> layer_numbers_;
  std::uint32_t layer_count_ = 0;
  std::size_t next_name_ = 0;
  std::size_t next_file_ = 0;
  std::string holder_;  // the name under which the latest file's bytes are given
};

}  // namespace

ContainerPtr open_image(std::shared_ptr<const Image> image, Reading reading, Activity& activity) {
  return std::make_unique<ImageReader>(std::move(image), reading, activity);
}

}  // namespace rea::artifact::images
