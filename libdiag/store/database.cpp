#include "store/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <new>

#include "core/files.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

[[noreturn]] void fail_with(sqlite3* connection) {
    const char* name = sqlite3_db_filename(connection, "main");
    Error error{Cause::io, sqlite3_errmsg(connection)};
    const int code = sqlite3_errcode(connection) & 0xFF;
    if (code == SQLITE_BUSY) error.cause = Cause::busy;
    if (code == SQLITE_READONLY || code == SQLITE_CANTOPEN) error.cause = Cause::no_access;
    if (code == SQLITE_FULL || code == SQLITE_IOERR)
        error.hint = "Check the disk for space; what was stored before is whole";
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) error.hint = "Move the file away to start a new one";
    fail(name != nullptr && *name != '\0' ? error.in(name) : error);
}

using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

Connection open_connection(const std::string& path, int flags) {
    std::string plain_path = path.starts_with('/') ? path : "./" + path;  // never a URI or ":memory:"
    if ((flags & SQLITE_OPEN_URI) != 0) {
        std::string uri = "file:";
        for (const char c : plain_path) uri += fmt::format("%{:02x}", static_cast<unsigned char>(c));
        plain_path = uri + "?immutable=1";
    }
    sqlite3* opened = nullptr;
    const int outcome =
        sqlite3_open_v2(path.empty() ? "" : plain_path.c_str(), &opened, SQLITE_OPEN_NOMUTEX | flags, nullptr);
    Connection connection(opened, sqlite3_close_v2);
    if (outcome == SQLITE_NOMEM) throw std::bad_alloc();
    if (outcome != SQLITE_OK) fail(system_error(path, sqlite3_system_errno(opened)));
    return connection;
}

std::optional<std::pair<std::int64_t, std::int64_t>> last_written(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

bool has_content(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && status.st_size > 0;
}

// A backup has no log, and the sqlite3 shell removes it. A reader may not be able to make one, and must not: the
// collector could not write to it.
bool lacks_its_log(const std::string& path) {
    const std::string real = real_path(path);
    return !has_content(real + "-wal") && !has_content(real + "-journal") &&
           (access((real + "-wal").c_str(), R_OK) != 0 || access((real + "-shm").c_str(), R_OK) != 0);
}

// Another user's SQL query may have left an empty log that we cannot write.
void remove_foreign_log(const std::string& path) {
    const std::string real = real_path(path);
    for (const char* ending : {"-wal", "-shm"}) {
        if (!has_content(real + "-wal") && access((real + ending).c_str(), W_OK) != 0) unlink((real + ending).c_str());
    }
}

std::string upgrades_from(std::uint32_t version, const Schema& schema) {
    std::string sql;
    for (; version < schema.version; ++version) sql += schema.upgrades.at(version - 1);
    return sql;
}

void check_marks(const std::string& path, const Schema& schema, std::uint64_t application_id, std::uint64_t version) {
    if (application_id != schema.application_id) {
        fail({Cause::bad_input, fmt::format("{} is not an {}, and was left untouched", path, schema.what)});
    }
    if (version == 0 || version > schema.version) {
        fail({Cause::bad_input,
              fmt::format("{} has format version {}, and this program knows version {}; it was left untouched", path,
                          version, schema.version),
              "Use a newer fabric-diags"});
    }
}

}  // namespace

Statement::Statement(sqlite3* connection, const char* sql) : handle_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection, sql, -1, &prepared, nullptr) != SQLITE_OK) fail_with(connection);
    handle_.reset(prepared);
}

bool Statement::next() {
    const int outcome = sqlite3_step(handle_.get());
    if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) fail_with(sqlite3_db_handle(handle_.get()));
    return outcome == SQLITE_ROW;
}

bool Statement::is_null(int column) const { return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL; }
std::int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }
double Statement::real(int column) const { return sqlite3_column_double(handle_.get(), column); }
Guid Statement::guid(int column) const { return {parse_hex(text(column)).value_or(0)}; }

std::string Statement::text(int column) const {
    const Bytes bytes = blob(column);
    return {bytes.begin(), bytes.end()};
}

Bytes Statement::blob(int column) const {
    const auto* start = static_cast<const std::uint8_t*>(sqlite3_column_blob(handle_.get(), column));
    return {start, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Statement::reset() { sqlite3_reset(handle_.get()); }
void Statement::bind_integer(int index, std::int64_t value) { sqlite3_bind_int64(handle_.get(), index, value); }
void Statement::bind(int index, std::nullopt_t /*null*/) { sqlite3_bind_null(handle_.get(), index); }
void Statement::bind(int index, double value) { sqlite3_bind_double(handle_.get(), index, value); }
void Statement::bind(int index, Guid value) { bind(index, value ? to_string(value) : ""); }

void Statement::bind(int index, std::string_view value) {
    if (value.empty()) return bind(index, std::nullopt);
    const std::string valid = valid_utf8(value);
    sqlite3_bind_text64(handle_.get(), index, valid.data(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Statement::bind(int index, Bytes value) {
    sqlite3_bind_blob64(handle_.get(), index, value.data(), value.size(), SQLITE_TRANSIENT);
}

// SQLite may recover or convert a file at its first query, so the header is read before any. That goes through
// SQLite's own handle: closing another descriptor of the file would drop this process's locks on it.
Result<void> check_header(const std::string& path, const Schema& schema) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return errno == ENOENT ? Result<void>() : system_error(path, errno);
    if (!S_ISREG(status.st_mode)) return Error{Cause::bad_input, path + " is not a regular file"};
    if (status.st_size == 0) return {};
    return capture([&] {
        const Connection connection = open_connection(path, SQLITE_OPEN_READONLY);
        sqlite3_file* file = nullptr;
        sqlite3_file_control(connection.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
        std::array<std::uint8_t, 100> header{};
        const int outcome = file->pMethods->xRead(file, header.data(), header.size(), 0);
        if (outcome != SQLITE_OK && outcome != SQLITE_IOERR_SHORT_READ)
            fail(Error{Cause::io, sqlite3_errstr(outcome)}.in(path));
        const bool is_sqlite = std::ranges::equal(std::span(header).first(15), std::string_view("SQLite format 3"));
        check_marks(path, schema, is_sqlite ? get(header, {68 * 8, 32}) : 0, get(header, {60 * 8, 32}));
    });
}

Database::Database(const std::string& path, const Schema& schema, Access access) : path_(path) {
    if (!path.empty()) check_header(path, schema).or_throw();

    const bool writing = access == Access::write;
    if (writing && !path.empty()) remove_foreign_log(path);
    if (!writing && lacks_its_log(path)) unlocked_at_ = last_written(path);
    const int to_read = unlocked_at_ ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI : SQLITE_OPEN_READONLY;
    handle_ = open_connection(path, writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : to_read);

    sqlite3* connection = handle_.get();
    sqlite3_busy_timeout(connection, 2000);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // The log's files stay, so that a user who may only read can open the database.
    int persist = 1;
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);

    const auto number = [&](const char* sql) {
        Statement query = prepare(sql);
        query.next();
        return query.as<std::uint32_t>(0);
    };
    // Before the switch to a write-ahead log, so that the marks are in the file's header from the first commit on.
    if (number("PRAGMA page_count") == 0) {
        if (!writing) fail({Cause::not_found, path + " is empty"});
        transact([&] {
            execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", schema.application_id,
                                schema.version, schema.sql + upgrades_from(1, schema)));
        });
    }

    version_ = number("PRAGMA user_version");
    check_marks(path, schema, number("PRAGMA application_id"), version_);
    if (!writing) return;

    if (version_ < schema.version) {
        transact([&] {
            // Another process may have been first.
            execute(upgrades_from(number("PRAGMA user_version"), schema));
            execute(fmt::format("PRAGMA user_version = {}", schema.version));
        });
    }
    version_ = schema.version;

    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);

    // A write-ahead log needs memory that all its users share, which hosts do not.
    execute(!path.empty() && is_on_a_network(path) ? "PRAGMA journal_mode = DELETE"
                                                   : "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    execute("PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = OFF");
}

void Database::execute(const std::string& sql) {
    if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail_with(handle_.get());
}

std::int64_t Database::changes() const { return sqlite3_changes(handle_.get()); }

bool Database::has_moved() const {
    int moved = 0;
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
}

void Database::check_unchanged() const {
    if (unlocked_at_ && unlocked_at_ != last_written(path_))
        fail({Cause::busy, path_ + " was written while it was being read", "Run this again"});
}

std::shared_ptr<void> Database::hold_still() {
    execute("BEGIN");
    return {nullptr, [database = *this](void*) mutable { database.roll_back(); }};
}

void Database::roll_back() { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

}  // namespace diag
