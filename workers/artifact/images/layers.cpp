#include "workers/artifact/images/layers.h"

#include <fmt/core.h>

#include <functional>
#include <optional>
#include <utility>

#include "workers/artifact/member_bytes.h"
#include "workers/artifact/names.h"
#include "workers/artifact/readers/readers.h"
#include "workers/artifact/readers/tar_headers.h"
#include "workers/streams/codecs.h"
#include "workers/streams/parallel.h"

namespace rea::artifact::images {
namespace {

using Observer = std::function<void(std::string_view chunk)>;

// Runtimes take a layer that stops after its last file, without padding or an end marker, and umoci writes
// such layers. This supplies both, after showing `observe` the bytes that are really there.
class CompletedTar final : public Stream {
 public:
  CompletedTar(StreamPtr input, Observer observe) : input_(std::move(input)), observe_(std::move(observe)) {}

  std::string_view next() override {
    if (!ending_.empty()) return {};
    const std::string_view chunk = input_->next();
    size_ += chunk.size();
    observe_(chunk);
    return chunk.empty() ? std::string_view(ending_.assign(-size_ % tar_block + 2 * tar_block, '\0')) : chunk;
  }

 private:
  StreamPtr input_;
  Observer observe_;
  std::uint64_t size_ = 0;
  std::string ending_;
};

// By its digests, so that no tar passes for a compressed file by how it begins.
bool is_stored_plainly(const Layer& layer) {
  return layer.blob->entry().sha256 == layer.declared;
}

ContainerPtr open_layer(const Layer& layer, StreamPtr bytes, Observer observe) {
  const auto stray = std::make_shared<StrayBytes>();
  if (!is_stored_plainly(layer))
    bytes = read_ahead_if_large(decompress_if_needed(std::move(bytes), stray), layer.blob->entry().size);
  return open_unpacked_tar(std::make_unique<CompletedTar>(std::move(bytes), std::move(observe)), stray);
}

bool is_worth_reading_apart(const Member& member) {
  constexpr std::uint64_t large = 64 << 10;
  return !member.content && !member.is_sparse && member.entry.declared_size >= large;
}

// Where the latest member lies in a plain layer. Its bytes are counted, since a header can claim others.
Source pass_over(Container& tar, Member& member, Source layer) {
  std::uint64_t size = 0;
  naming_damage(member.entry.path, [&] {
    const StreamPtr bytes = tar.open(member.handle, member.entry);
    for (std::string_view chunk; !(chunk = bytes->next()).empty();) size += chunk.size();
  });
  return layer.part(member.handle, size);
}

void hash_member(Container& tar, Member& member, Budget& budget) {
  Cursor bytes(std::make_unique<MemberBytes>(tar, member, budget));
  ScannedEntry& entry = member.entry;
  entry.magic = magic_of(bytes.peek(bytes.peek(1).size() == entry.declared_size ? 1 : head_size));
  drain(bytes);
  member.content = nullptr;
}

// `files` is charged what members declare, and `streams` all that is unpacked, headers and padding too.
void read_layer(const Store& store, Layer& layer, const ScanOptions& options, Budget& files,
                Budget& streams) {
  const bool needs_hashing = !is_stored_plainly(layer);
  Sha256 hasher;
  std::uint64_t size = 0;
  StreamPtr stored = store.open(*layer.blob);
  const std::optional<Source> plain = needs_hashing ? std::nullopt : stored->source();
  const ContainerPtr tar = open_layer(layer, std::move(stored), [&](std::string_view chunk) {
    streams.charge(layer.blob->entry().path, chunk.size());
    streams.count_read(chunk.size());
    size += chunk.size();
    if (needs_hashing) hasher.update(chunk);
  });
  std::uint64_t end_of_members = 0;
  // One layer is often most of an image, and would keep only one core busy.
  ParallelJobs hashing;
  while (auto next = tar->next()) {
    Member& member = layer.members.emplace_back(std::move(*next));
    const ScannedEntry& entry = member.entry;
    files.admit(entry.path);
    check_path_length(options.limits, entry.path);
    if (!entry.outside_members)
      end_of_members = member.handle + (member.is_sparse ? 0 : entry.declared_size.value_or(0));
    admit_bytes(*tar, member, layer.blob->entry().size, files, options);
    if (!has_bytes(member)) {
      member.content = nullptr;
    } else if (plain && is_worth_reading_apart(member)) {
      member.content = [place = pass_over(*tar, member, *plain)] { return stream_of(place); };
      hashing.add([&, own = &member] { hash_member(*tar, *own, files); });
      hashing.start();
    } else {
      hash_member(*tar, member, files);
    }
  }
  hashing.finish();
  if (end_of_members > size) throw Damage("it is truncated within its last entry");
  layer.observed = needs_hashing ? hasher.finish() : layer.declared;
  layer.limitations = tar->limitations;
  layer.is_accounted = tar->is_accounted;
}

}  // namespace

void read_layers(const Store& store, std::span<Layer> layers, const ScanOptions& options,
                 Activity& activity) {
  Budget files(options.limits, activity);
  Budget streams(options.limits, activity);
  ParallelJobs reading;
  for (Layer& layer : layers) {
    reading.add([&, own = &layer] {
      naming_damage(own->blob->entry().path, [&] { read_layer(store, *own, options, files, streams); });
    });
  }
  reading.finish();
}

StreamPtr LayerCursor::open(Origin origin) {
  if (origin.layer != next_.layer || origin < next_) {
    next_ = {};
    const Layer& layer = layers_[origin.layer - 1];
    tar_ = open_layer(layer, store_.open(*layer.blob),
                      [this](std::string_view chunk) { activity_.bytes += chunk.size(); });
    next_ = {.layer = origin.layer};
  }
  while (auto member = tar_->next()) {
    if (next_.index++ < origin.index) continue;
    return member->content ? member->content() : tar_->open(member->handle, member->entry);
  }
  throw Changed();
}

}  // namespace rea::artifact::images
