// PyInstaller's archive: members, a table of them, and a cookie that says where both are. One member is the
// PYZ, an archive of the modules that the program imports.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ipc/shared/paths.h"
#include "workers/artifact/budget.h"
#include "workers/artifact/formats.h"
#include "workers/artifact/program_extent.h"
#include "workers/artifact/readers/composite.h"
#include "workers/artifact/readers/installers/installers.h"
#include "workers/artifact/readers/installers/pyz_table.h"
#include "workers/artifact/readers/outside.h"
#include "workers/artifact/readers/windows_text.h"

namespace rea::artifact {
namespace {

constexpr std::string_view cookie_magic = "MEI\14\13\12\13\16";
constexpr std::uint64_t cookie_size = 88;
constexpr std::uint64_t max_contents_table = 64 << 20;

// Only a signature, which is a small share of the file, or a table of sections may follow it.
std::optional<Source> find_pyinstaller_archive(Source file, std::string_view head) {
  const std::optional<std::uint64_t> loaded = loaded_end(head);
  if (!loaded || loaded >= file.size) return std::nullopt;
  const std::uint64_t from = file.size - std::min(file.size - *loaded, (64 << 10) + file.size / 100);
  const std::string tail = file.read(from, file.size - from);
  const std::size_t at = tail.rfind(cookie_magic);
  if (at == tail.npos || tail.size() - at < cookie_size) return std::nullopt;
  const std::uint64_t end = from + at + cookie_size;
  const std::uint64_t size = be32(tail, at + 8);
  if (size > end - *loaded || std::uint64_t{be32(tail, at + 12)} + be32(tail, at + 16) + cookie_size > size)
    return std::nullopt;
  return file.part(end - size, size);
}

class ZlibMember final : public Stream {
 public:
  explicit ZlibMember(Source packed) : bytes_(inflate_zlib(stream_of(packed), stray_)) {}

  std::string_view next() override {
    const std::string_view chunk = bytes_->next();
    if (chunk.empty() && !stray_->trailer.empty()) throw Damage("other bytes follow its compressed data");
    return chunk;
  }

 private:
  StrayBytesPtr stray_ = std::make_shared<StrayBytes>();
  StreamPtr bytes_;
};

Member zlib_member(std::string path, Source packed) {
  return {.entry = {.path = std::move(path), .compressed_size = packed.size},
          .content = [packed]() -> StreamPtr { return std::make_unique<ZlibMember>(packed); }};
}

class PycBytes final : public Stream {
 public:
  // The rest of the header says which source the code is from.
  PycBytes(const std::string& magic, StreamPtr code)
      : header_(stream_of(magic + std::string(12, '\0'))), code_(std::move(code)) {}

  std::string_view next() override {
    const std::string_view chunk = header_->next();
    return chunk.empty() ? code_->next() : chunk;
  }

 private:
  StreamPtr header_;
  StreamPtr code_;
};

// Code is stored without the header of a .pyc file. Only the PYZ has the magic number that tells its version.
Member as_pyc(Member code, const std::string& magic) {
  code.entry.declared_size.reset();
  code.content = [magic, bare = std::move(code.content)]() -> StreamPtr {
    return std::make_unique<PycBytes>(magic, bare());
  };
  return code;
}

class PyInstallerListing {
 public:
  PyInstallerListing(Source file, Source archive, const ScanLimits& limits)
      : archive_(archive), coverage_(archive) {
    constexpr std::size_t fixed_size = 18;
    const std::string cookie = archive.read(archive.size - cookie_size, cookie_size);
    if (be32(cookie, 16) > max_contents_table) throw Damage("its table of contents is over 64 MiB");
    const std::string table = archive.read(be32(cookie, 12), be32(cookie, 16));
    coverage_.claim(be32(cookie, 12), table.size());
    coverage_.claim(archive.size - cookie_size, cookie_size);
    contents_ = fmt::format("Python {} in {}\n", be32(cookie, 20), padded_text(cookie.substr(24)));
    for (std::string_view rest = table; !rest.empty();) {
      const std::string_view record = field(rest, 0, be32(rest, 0));
      rest.remove_prefix(record.size());
      add(record, padded_text(field(record, fixed_size, record.size() - fixed_size)));
      check_entry_count(limits, members_.size(), "the table of contents");
    }
    if (!pyc_magic_.empty()) std::ranges::for_each(code_, [&](Member* member) { nest_pyc_in(*member); });
    add_outside(members_, "[table of contents]", std::move(contents_));
    add_outside(members_, outside::between, coverage_.gaps());
    if (std::optional<std::string> program = elf_without(file, archive)) {
      add_outside(members_, outside::before, std::move(*program));
      return;
    }
    add_outside(members_, outside::before, std::vector{file.part(0, archive.start - file.start)});
    add_outside(members_, outside::after, std::vector{file.from(archive.start - file.start + archive.size)});
  }

  std::deque<Member> members() && { return std::move(members_); }

 private:
  static std::string padded_text(std::string_view bytes) {
    return std::string(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
  }

  // The order and the kinds decide what runs, so the table is listed too.
  void add(std::string_view record, const std::string& name) {
    const char kind = record[17];
    const Source packed = archive_.part(be32(record, 4), be32(record, 8));
    const std::string_view noun = kind == 's'   ? "script"
                                  : kind == 'o' ? "option"
                                  : kind == 'b' ? "binary"
                                  : kind == 'x' ? "data"
                                  : kind == 'z' ? "modules"
                                  : kind == 'm' ? "module"
                                  : kind == 'n' ? "link"
                                                : record.substr(17, 1);
    contents_ += fmt::format("{} {}\n", noun, name);
    if (kind == 'o' || kind == 'd') return;  // an option, or a file of another program: the name is all
    coverage_.claim(packed.start - archive_.start, packed.size);
    const std::string path = names_.of(with_slashes(name));
    Member& member =
        members_.emplace_back(record[16] != 0 ? zlib_member(path, packed) : stored_member(path, packed));
    member.entry.executable = kind == 'b';
    member.entry.declared_size = be32(record, 12);
    if (kind == 'z' && packed.read_some(0, pyz_magic.size()) == pyz_magic) pyc_magic_ = packed.read(4, 4);
    if (kind == 's' || kind == 'm' || kind == 'M') code_.push_back(&member);
    if (kind != 'n') return;
    member.entry = {.path = path,
                    .kind = EntryKind::symlink,
                    .link_target = padded_text(read_link_target(*member.content()))};
  }

  void nest_pyc_in(Member& member) const {
    member.open_nested = [name = fmt::format("{}.pyc", file_name(member.entry.path)),
                          magic = pyc_magic_](Source code) {
      return container_of({as_pyc(stored_member(name, code), magic)});
    };
  }

  Source archive_;
  Coverage coverage_;
  std::deque<Member> members_;
  UniqueNames names_;
  std::string contents_;
  std::vector<Member*> code_;
  std::string pyc_magic_;
};

std::string path_of_module(const PyzRecord& record) {
  if (record.kind == PyzRecord::data) return with_slashes(record.name);
  std::string path = record.name;
  std::ranges::replace(path, '.', '/');
  return path + (record.kind != PyzRecord::module ? "/__init__.pyc" : ".pyc");
}

}  // namespace

bool is_pyinstaller(Source file, std::string_view head) {
  return find_pyinstaller_archive(file, head).has_value();
}

ContainerPtr open_pyinstaller(Source file, const ScanLimits& limits) {
  const std::optional<Source> archive = find_pyinstaller_archive(file, file.read_some(0, head_size));
  if (!archive) throw Changed();
  return container_of(PyInstallerListing(file, *archive, limits).members());
}

ContainerPtr open_pyz(Source file, const ScanLimits& limits) {
  constexpr std::size_t header_size = 12;
  const std::string header = file.read(0, header_size);
  const std::uint64_t table_start = be32(header, 8);
  const std::string table = file.read_some(table_start, max_contents_table);
  const PyzTable listed = read_pyz_table(table, limits);
  Coverage coverage(file);
  coverage.claim(0, header_size);
  coverage.claim(table_start, listed.size);
  std::deque<Member> members;
  UniqueNames names;
  for (const PyzRecord& record : listed.records) {
    const Source packed = file.part(record.start, record.size);
    coverage.claim(record.start, record.size);
    const std::string path = names.of(path_of_module(record));
    Member member = packed.size == 0 ? stored_member(path, packed) : zlib_member(path, packed);
    const bool is_code = packed.size > 0 && record.kind != PyzRecord::data;
    members.push_back(is_code ? as_pyc(std::move(member), header.substr(4, 4)) : std::move(member));
    if (packed.size > 0 && !is_zlib_header(packed.read_some(0, 2))) mark_encrypted(members.back().entry);
  }
  coverage.add_gaps(members);
  return container_of(std::move(members));
}

}  // namespace rea::artifact
