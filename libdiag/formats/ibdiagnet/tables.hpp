// The sections of a db_csv file, each a table whose columns are found by name. Whatever is wrong is thrown.
#pragma once

#include <map>

#include "model/topology.hpp"

namespace diag::ibdiagnet {

// A name as it is compared: in lower case and without blanks, so that "RX1 Power" is RX1Power.
std::string key_of(std::string_view name);

// Empty for the words that stand for no value.
std::string_view unless_missing(std::string_view value);

// Walks the lines of a text that are not blank.
class LineCursor {
public:
    explicit LineCursor(std::string_view text, std::size_t lines_above = 0) : rest_(text), number_(lines_above) {}

    bool next();
    [[nodiscard]] std::string_view line() const { return line_; }  // trimmed
    [[nodiscard]] std::string_view rest() const { return rest_; }
    [[nodiscard]] std::size_t number() const { return number_; }

private:
    std::string_view rest_, line_;
    std::size_t number_;
};

struct Column {
    std::string_view name{};
    std::size_t index = SIZE_MAX;

    explicit operator bool() const { return index != SIZE_MAX; }
};

// A cursor over the rows of one section. It holds one row at a time.
class Table {
public:
    Table(std::string_view file, std::string_view name, LineCursor body);

    [[nodiscard]] bool has_rows() const { return has_rows_; }
    [[nodiscard]] Column column(std::string_view name) const;
    [[nodiscard]] Column needed_column(std::string_view name) const;  // unless there is no row

    bool next();
    [[nodiscard]] std::string_view cell(Column column) const;
    [[nodiscard]] std::string_view value_of(std::string_view key) const;  // of the column with this `key_of`
    // None for a column that is absent, and for each way to write that there is no value.
    [[nodiscard]] std::optional<std::uint64_t> number(Column column, std::uint64_t most = UINT64_MAX) const;
    [[nodiscard]] std::uint64_t needed_number(Column column, std::uint64_t most = UINT64_MAX) const;

    // What the row is about, by the usual columns or by these.
    [[nodiscard]] NodeIndex node(const Topology& topology) const { return node(topology, node_); }
    [[nodiscard]] PortRef port(const Topology& topology) const { return port(topology, node_, port_); }
    [[nodiscard]] PortRef port(const Topology& topology, Column guid, Column number) const;

    [[noreturn]] void reject(const std::string& problem) const;

private:
    [[nodiscard]] NodeIndex node(const Topology& topology, Column guid) const;
    void split_line();

    std::string_view file_, name_;
    LineCursor lines_;
    char separator_ = ',';
    std::map<std::string, std::size_t, std::less<>> columns_;
    std::size_t width_ = 0;
    std::vector<std::string_view> cells_;
    Column node_, port_;
    bool has_rows_ = false;
};

// It points into the text.
class Database {
public:
    Database(std::string_view text, std::string_view file);

    [[nodiscard]] bool has(std::string_view name) const { return sections_.contains(key_of(name)); }
    [[nodiscard]] Table table(std::string_view name) const;  // without rows, if the section is absent
    // What the file says about its run, in lower case: the comments on top, and the section RUN_INFO.
    [[nodiscard]] const std::string& remarks() const { return remarks_; }

private:
    struct Section {
        LineCursor body;
        std::size_t repeated_at = 0;
    };

    void add_remark(std::string_view text);
    void check_whole(std::string_view last_line) const;

    std::string_view file_;
    std::map<std::string, Section> sections_;
    std::string remarks_;
};

// The name behind `prefix`, if the line is a mark such as START_NODES.
std::optional<std::string_view> mark_in(std::string_view line, std::string_view prefix);

[[noreturn]] void reject_as_cut(std::string_view place, std::string_view sign);

}  // namespace diag::ibdiagnet
