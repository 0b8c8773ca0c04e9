// A thin owner of SQLite handles. Its classes throw.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/bits.hpp"
#include "core/error.hpp"
#include "core/ids.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace diag {

class Statement {
public:
    Statement(sqlite3* connection, const char* sql);

    // Starts afresh with these parameters. Empty text and GUID 0 are NULL.
    template <class... Values>
    Statement& with(const Values&... values) {
        reset();
        [[maybe_unused]] int index = 0;
        (bind(++index, values), ...);
        return *this;
    }
    bool next();  // false after the last row
    void run() { next(); }

    [[nodiscard]] bool is_null(int column) const;
    [[nodiscard]] std::int64_t integer(int column) const;
    template <class T>
    [[nodiscard]] T as(int column) const {
        return static_cast<T>(integer(column));
    }
    [[nodiscard]] double real(int column) const;
    [[nodiscard]] std::string text(int column) const;
    [[nodiscard]] Guid guid(int column) const;
    [[nodiscard]] Bytes blob(int column) const;

private:
    void reset();
    void bind_integer(int index, std::int64_t value);
    void bind(int index, std::nullopt_t /*null*/);
    void bind(int index, double value);
    void bind(int index, std::string_view value);
    void bind(int index, Guid value);
    void bind(int index, Bytes value);
    void bind(int index, std::integral auto value) { bind_integer(index, static_cast<std::int64_t>(value)); }
    template <class T>
    void bind(int index, const std::optional<T>& value) {
        if (!value) return bind(index, std::nullopt);
        bind(index, *value);
    }

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

// What marks a file as one of ours, and how to make one.
struct Schema {
    const char* what;  // "ibcollect history"
    std::uint32_t application_id;
    std::uint32_t version;
    const char* sql;                        // of version 1
    std::array<const char*, 2> upgrades{};  // to version 2, and on from there
};

// Refuses a foreign or newer file, without reading it as a database. A missing or empty one passes.
Result<void> check_header(const std::string& path, const Schema& schema);

// A copy shares the connection.
class Database {
public:
    enum class Access : std::uint8_t { read, write };

    // For writing, a missing or empty file is created. A foreign or newer one is refused untouched. The empty path
    // is a temporary one, which leaves the memory only when it has grown large.
    Database(const std::string& path, const Schema& schema, Access access);

    void execute(const std::string& sql);
    Statement prepare(const char* sql) { return {handle_.get(), sql}; }
    [[nodiscard]] std::int64_t changes() const;
    // An older file is brought up to date for writing, and read as it is.
    [[nodiscard]] std::uint32_t version() const { return version_; }
    // Whether its path now leads to another file, or to none.
    [[nodiscard]] bool has_moved() const;
    // Throws if it was opened without locks, and has been written since.
    void check_unchanged() const;

    // Commits what `body` does, or none of it.
    template <class Body>
    void transact(const Body& body) {
        execute("BEGIN IMMEDIATE");
        try {
            body();
            execute("COMMIT");
        } catch (...) {
            roll_back();
            throw;
        }
    }

    // While the result lives, all queries see one state of the file.
    [[nodiscard]] std::shared_ptr<void> hold_still();

private:
    void roll_back();

    std::string path_;
    std::uint32_t version_ = 0;
    std::optional<std::pair<std::int64_t, std::int64_t>> unlocked_at_;  // when it was last written, if it has no locks

    std::shared_ptr<sqlite3> handle_;
};

}  // namespace diag
