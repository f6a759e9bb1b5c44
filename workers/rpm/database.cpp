// A database brings its own schema, and with that code for SQLite to run: a view, a virtual table or a
// generated column can stand where the packages should be. Only a plain table is read, at a bounded cost.

#include "workers/rpm/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <memory>

namespace rea {
namespace {

using Query = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// Read-only and in memory: it opens no file.
class Database {
 public:
  explicit Database(std::string bytes) : bytes_(std::move(bytes)) {
    constexpr std::size_t versions = 18;
    if (!bytes_.starts_with("SQLite format 3")) throw Damage("it is not an SQLite database");
    // SQLite cannot read from memory what is marked as having a write-ahead log.
    if (has_at(bytes_, versions, "\2\2")) bytes_.replace(versions, 2, "\1\1");

    sqlite3* opened = nullptr;
    const int status = sqlite3_open(":memory:", &opened);
    connection_.reset(opened);
    check(status);
    for (const int feature :
         {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA})
      check(sqlite3_db_config(opened, feature, 0, nullptr));
    check(sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
    check(sqlite3_drop_modules(opened, nullptr));
    check(sqlite3_exec(opened, "PRAGMA cell_size_check = ON", nullptr, nullptr, nullptr));
    check(sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(bytes_.data()),
                              std::ssize(bytes_), std::ssize(bytes_), SQLITE_DESERIALIZE_READONLY));
  }

  // It fails at a longer value, or after that many of SQLite's instructions, of which a row takes a few.
  Query prepare(const char* statement, int longest_value, int most_steps) {
    sqlite3_limit(connection_.get(), SQLITE_LIMIT_LENGTH, longest_value);
    sqlite3_progress_handler(connection_.get(), most_steps, [](void*) { return 1; }, nullptr);
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), statement, -1, &prepared, nullptr));
    return {prepared, sqlite3_finalize};
  }

  // False after the last.
  static bool next_row(const Query& query) {
    const int status = sqlite3_step(query.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) check(status);
    return status == SQLITE_ROW;
  }

 private:
  // SQLite's longer messages quote the schema.
  static void check(int status) {
    // A damaged record can ask for any amount, so this costs only the one file.
    if (status == SQLITE_NOMEM) throw Damage("it is damaged, or needs more memory than REA has here");
    if (status == SQLITE_ERROR) throw Damage("it has no plain table of packages");
    if (status == SQLITE_INTERRUPT || status == SQLITE_TOOBIG)
      throw Damage("it holds more than a database of packages does");
    if (status != SQLITE_OK) throw Damage(fmt::format("it is damaged ({})", sqlite3_errstr(status)));
  }

  std::string bytes_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

// This is the first query, so its limits are those of reading the schema.
void check_columns(Database& database) {
  constexpr int longest_definition = 16 << 10;
  constexpr int most_steps = 10'000;
  constexpr int is_generated = 6;
  const Query columns = database.prepare("PRAGMA table_xinfo(Packages)", longest_definition, most_steps);
  while (Database::next_row(columns)) {
    if (sqlite3_column_int(columns.get(), is_generated) != 0)
      throw Damage("it has no plain table of packages");
  }
}

InstalledRpm package_of(const RpmHeader& header) {
  const std::string_view release = header.text(rpm_tag::release);
  const std::vector<std::uint64_t> epoch = header.numbers(rpm_tag::epoch);
  return {
      .name = header.text(rpm_tag::name),
      .version = fmt::format("{}{}{}", header.text(rpm_tag::version), release.empty() ? "" : "-", release),
      .epoch = epoch.empty() ? "" : std::to_string(epoch.front()),
      .header = header};
}

}  // namespace

void read_rpm_database(std::string bytes, bool has_log,
                       const std::function<void(const InstalledRpm&)>& visit) {
  constexpr int most_steps = 1'000'000;
  std::size_t bytes_left = bytes.size();
  Database database(std::move(bytes));
  check_columns(database);
  const Query packages =
      database.prepare("SELECT blob FROM Packages NOT INDEXED", RpmHeader::max_bytes, most_steps);
  while (Database::next_row(packages)) {
    const auto* blob = static_cast<const char*>(sqlite3_column_blob(packages.get(), 0));
    const auto size = static_cast<std::size_t>(sqlite3_column_bytes(packages.get(), 0));
    if (size > bytes_left) throw Damage("its rows share their bytes");
    bytes_left -= size;
    const RpmHeader header(std::string(std::string_view(blob, size)));
    const InstalledRpm package = package_of(header);
    // rpm keeps the keys that it trusts as packages.
    if (package.name != "gpg-pubkey") visit(package);
  }
  if (has_log) throw Damage("its write-ahead log may hold later changes");
}

}  // namespace rea
