#include "formats/ibdiagnet/tables.hpp"

#include "core/csv_reader.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace diag::ibdiagnet {
namespace {

constexpr std::size_t max_sections = 1000;
constexpr std::size_t max_remarks = 65536;
constexpr std::uint64_t no_value = 0xFFFF'FFFF'FFFF'FFFE;
constexpr std::string_view padding = ",;\t\" ";  // what a spreadsheet puts around a short line

bool is_row(std::string_view line) {
    return !line.starts_with('#') && line.find_first_not_of(padding) != std::string_view::npos;
}

bool next_row(LineCursor& lines) {
    while (lines.next()) {
        if (is_row(lines.line())) return true;
    }
    return false;
}

}  // namespace

std::string key_of(std::string_view name) {
    std::string key = lower_case(name);
    std::erase_if(key, [](char c) { return c == ' ' || c == '\t'; });
    return key;
}

std::string_view unless_missing(std::string_view value) {
    const bool is_missing = value.size() <= 3 && (equals_any_case(value, "N/A") || equals_any_case(value, "NA") ||
                                                  equals_any_case(value, "ERR"));
    return is_missing ? std::string_view() : value;
}

bool LineCursor::next() {
    while (!rest_.empty()) {
        const std::size_t length = std::min(rest_.find('\n'), rest_.size() - 1) + 1;
        line_ = trim(rest_.substr(0, length));
        rest_.remove_prefix(length);
        ++number_;
        if (!line_.empty()) return true;
    }
    return false;
}

std::optional<std::string_view> mark_in(std::string_view line, std::string_view prefix) {
    if (line.starts_with('"')) line.remove_prefix(1);
    if (!starts_with_any_case(line, prefix)) return std::nullopt;
    const std::string_view name = line.substr(0, line.find_last_not_of(padding) + 1).substr(prefix.size());
    return name.find_first_of(padding) == std::string_view::npos ? std::optional(name) : std::nullopt;
}

void reject_as_cut(std::string_view place, std::string_view sign) {
    fail({Cause::bad_input, fmt::format("{}: {}, so the file is cut short", place, sign), "Copy it again"});
}

Table::Table(std::string_view file, std::string_view name, LineCursor body) : file_(file), name_(name), lines_(body) {
    if (!next_row(lines_)) return;
    separator_ = csv_separator(lines_.line());
    split_line();
    for (std::size_t at = 0; at < cells_.size(); ++at) {
        if (cells_[at].empty()) continue;
        columns_.emplace(key_of(cells_[at]), at);
        width_ = at + 1;
    }
    node_ = column("NodeGUID");
    port_ = column("PortNumber") ? column("PortNumber") : column("PortNum");
    LineCursor ahead = lines_;
    has_rows_ = next_row(ahead);
}

Column Table::column(std::string_view name) const {
    const auto found = columns_.find(key_of(name));
    return {name, found == columns_.end() ? SIZE_MAX : found->second};
}

Column Table::needed_column(std::string_view name) const {
    const Column found = column(name);
    if (!found && has_rows_) reject(fmt::format("there is no column {}", name));
    return found;
}

void Table::split_line() {
    std::string_view line = lines_.line();
    if (const auto taken = take_csv_row(line, separator_, InnerQuotes::bare, cells_); !taken)
        reject(taken.error().message);

    for (std::string_view& cell : cells_) {
        if (cell.starts_with('"')) cell = cell.substr(1, cell.size() - 2);
    }
}

bool Table::next() {
    if (!next_row(lines_)) return false;
    split_line();
    while (cells_.size() > width_ && cells_.back().empty()) cells_.pop_back();
    // Its values would land in the wrong columns.
    if (cells_.size() != width_)
        reject(fmt::format("the row has {} under {}", counted(cells_.size(), "value"), counted(width_, "heading")));
    return true;
}

std::string_view Table::cell(Column column) const { return column ? cells_[column.index] : std::string_view(); }

std::string_view Table::value_of(std::string_view key) const {
    const auto found = columns_.find(key);
    return found == columns_.end() ? std::string_view() : unless_missing(trim(cells_[found->second]));
}

std::optional<std::uint64_t> Table::number(Column column, std::uint64_t most) const {
    const std::string_view text = cell(column);
    const bool is_hex = text.size() > 2 && (text[1] == 'x' || text[1] == 'X');
    const auto value = is_hex ? parse_hex(text) : parse_decimal(text);
    if (!value) {
        if (unless_missing(text).empty() || (text[0] == '-' && parse_decimal(text.substr(1)))) return std::nullopt;
        reject(fmt::format("{} is not a whole number for {}", quote(text), column.name));
    }
    if (*value >= no_value) return std::nullopt;
    if (*value > most) reject(fmt::format("{} is {}, and can be at most {}", column.name, *value, most));
    return value;
}

std::uint64_t Table::needed_number(Column column, std::uint64_t most) const {
    const auto value = number(column, most);
    if (!value) reject(fmt::format(fmt::runtime(column ? "{} has no value" : "there is no column {}"), column.name));
    return *value;
}

NodeIndex Table::node(const Topology& topology, Column guid) const {
    const Guid wanted{needed_number(guid)};
    const auto found = topology.find(wanted);
    if (!found) reject(fmt::format("node {} is not in the section NODES", to_string(wanted)));
    return *found;
}

PortRef Table::port(const Topology& topology, Column guid, Column number) const {
    const NodeIndex index = node(topology, guid);
    return {index, static_cast<PortNumber>(needed_number(number, topology.nodes[index].port_count()))};
}

void Table::reject(const std::string& problem) const {
    fail({Cause::bad_input, fmt::format("{}:{}: in {}, {}", file_, lines_.number(), name_, problem)});
}

Database::Database(std::string_view text, std::string_view file) : file_(file) {
    std::string_view last_line;
    for (LineCursor lines(text); lines.next();) {
        last_line = lines.line();
        if (last_line.starts_with('#') || last_line.starts_with("\"#")) add_remark(last_line);
        const auto place = [&, line = lines.number()] { return fmt::format("{}:{}", file, line); };
        if (mark_in(last_line, "END_")) fail({Cause::bad_input, place() + ": " + quote(last_line) + " has no start"});

        const auto name = mark_in(last_line, "START_");
        if (!name) continue;
        const LineCursor start = lines;
        std::optional<std::string_view> end;
        while (!end && lines.next() && !mark_in(lines.line(), "START_")) end = mark_in(lines.line(), "END_");
        if (!end || !equals_any_case(*end, *name)) reject_as_cut(place(), "section " + quote(*name) + " has no end");

        const std::string_view body(start.rest().begin(), lines.line().begin());
        const auto [entry, is_new] = sections_.try_emplace(key_of(*name), Section{LineCursor(body, start.number())});
        if (!is_new) entry->second.repeated_at = start.number();
        if (entry->first == "run_info") add_remark(body);
        if (sections_.size() > max_sections)
            fail({Cause::bad_input, fmt::format("{}: past the limit of {} sections", place(), max_sections)});
    }

    check_whole(last_line);
}

void Database::add_remark(std::string_view text) {
    if (remarks_.size() < max_remarks) remarks_ += lower_case(text.substr(0, max_remarks)) + '\n';
}

void Database::check_whole(std::string_view last_line) const {
    if (!last_line.empty() && starts_with_any_case("START_", last_line))
        reject_as_cut(file_, "it ends with " + quote(last_line));
    for (const char* name : {"NODES", "PORTS", "LINKS"}) {
        if (!has(name)) reject_as_cut(file_, fmt::format("it has no section {}", name));
    }
    // A file that has an index announces it on top.
    if (remarks_.find("index_table") != std::string::npos && !has("INDEX_TABLE"))
        reject_as_cut(file_, "it lacks the index that it announces");
}

Table Database::table(std::string_view name) const {
    const auto found = sections_.find(key_of(name));
    if (found == sections_.end()) return {file_, name, LineCursor("")};
    if (found->second.repeated_at != 0)
        fail({Cause::bad_input,
              fmt::format("{}:{}: section {} appears a second time", file_, found->second.repeated_at, name),
              "Keep one run in a file"});
    return {file_, name, found->second.body};
}

}  // namespace diag::ibdiagnet
