#include "workers/artifact/readers/asar_header.h"

#include <fmt/core.h>

#include "ipc/json.h"
#include "ipc/text.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/names.h"

namespace rea::artifact {
namespace {

// Reads events as they come: the header of a large application runs to tens of megabytes, and a tree of
// it would cost ten times that.
class HeaderReader final : public Json::json_sax_t {
 public:
  explicit HeaderReader(const ScanLimits& limits) : limits_(limits) {}

  std::vector<AsarRecord> finish() && {
    if (!root_.is_directory) throw Damage("its ASAR header lists no files");
    return std::move(records_);
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (open_.empty()) return enter(Place::record, root_index);
    const auto [place, index] = open_.back();
    if (place == Place::files) return enter(Place::record, add_record(index));
    if (place == Place::record && key_ == "files") {
      current().is_directory = true;
      return enter(Place::files, index);
    }
    if (place == Place::record && key_ == "integrity") {
      is_sha256_ = false;
      return enter(Place::integrity, index);
    }
    return enter(Place::elsewhere, index);
  }

  bool end_object() override {
    if (place() == Place::integrity && !is_sha256_) current().integrity = {};
    return leave();
  }

  bool start_array(std::size_t /*size*/) override {
    const bool is_blocks = place() == Place::integrity && key_ == "blocks";
    other_value();
    return enter(is_blocks ? Place::blocks : Place::elsewhere, open_.back().index);
  }

  bool end_array() override { return leave(); }

  bool string(std::string& text) override {
    if (place() == Place::blocks) {
      const auto digest = Digest::from_hex(text);
      if (digest) current().integrity.blocks.push_back(*digest);
    } else if (place() == Place::integrity) {
      if (key_ == "algorithm") is_sha256_ = text == "SHA256";
      if (key_ == "hash") current().integrity.whole = Digest::from_hex(text);
    } else if (place() == Place::record) {
      if (key_ == "link") current().link = text;
      if (key_ == "offset") current().offset = parse_number(text);
    }
    return other_value();
  }

  bool number_unsigned(std::uint64_t number) override {
    if (place() == Place::record && key_ == "size") current().size = number;
    if (place() == Place::integrity && key_ == "blockSize") current().integrity.block_size = number;
    return other_value();
  }

  bool boolean(bool flag) override {
    if (place() == Place::record && key_ == "unpacked") current().is_unpacked = flag;
    if (place() == Place::record && key_ == "executable") current().is_executable = flag;
    return other_value();
  }

  bool null() override { return other_value(); }
  bool number_integer(std::int64_t /*number*/) override { return other_value(); }
  bool number_float(double /*number*/, const std::string& /*text*/) override { return other_value(); }
  bool binary(Json::binary_t& /*bytes*/) override { return other_value(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    throw Damage(fmt::format("its ASAR header is not valid JSON at byte {}", position));
  }

 private:
  enum class Place : std::uint8_t { record, files, integrity, blocks, elsewhere };

  struct Open {
    Place place;
    std::size_t index;  // of the record that it belongs to
  };

  static constexpr std::size_t root_index = ~std::size_t{0};
  static constexpr std::size_t max_nesting = 512;

  [[nodiscard]] Place place() const { return open_.empty() ? Place::elsewhere : open_.back().place; }
  AsarRecord& current() { return open_.back().index == root_index ? root_ : records_[open_.back().index]; }

  bool enter(Place place, std::size_t index) {
    if (open_.size() == max_nesting) throw Damage("its ASAR header is nested too deeply");
    open_.push_back({place, index});
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  // Any value but an object, once what is known of it has been taken.
  bool other_value() const {
    if (open_.empty()) throw Damage("its ASAR header is not a JSON object");
    if (place() == Place::files)
      throw Damage(fmt::format("its ASAR header has no record for {}", quote(key_)));
    return true;
  }

  std::size_t add_record(std::size_t parent) {
    std::string path = parent == root_index ? key_ : records_[parent].path + '/' + key_;
    check_path_length(limits_, path);
    check_entry_count(limits_, records_.size() + 1, path);
    records_.push_back({.path = std::move(path)});
    return records_.size() - 1;
  }

  const ScanLimits& limits_;
  AsarRecord root_;
  std::vector<AsarRecord> records_;
  std::vector<Open> open_;
  std::string key_;
  bool is_sha256_ = false;
};

}  // namespace

std::vector<AsarRecord> parse_asar_header(std::string_view json, const ScanLimits& limits) {
  HeaderReader reader(limits);
  Json::sax_parse(json.begin(), json.end(), &reader);
  return std::move(reader).finish();
}

}  // namespace rea::artifact
