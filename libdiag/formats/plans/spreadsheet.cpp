// Point-to-point spreadsheets, of which an NDT is the plainest.
#include <fmt/format.h>

#include <algorithm>

#include "core/csv_reader.hpp"
#include "core/text.hpp"
#include "formats/plans/readers.hpp"

namespace diag {
namespace {

struct Subject {
    std::string_view name;      // in PlanColumns, after "from" or "to" if each end has one
    std::string_view headings;  // in lower case, with letters and digits only
    bool of_an_end;
};

constexpr auto subjects = std::to_array<Subject>({
    {"", "device devicename dev name host hostname node nodename switch switchname system server leaf spine equipment",
     true},
    {"-port",
     "port portname portnumber portnum portno portlabel interface hcaport hca deviceport hostport nodeport "
     "switchport serverport leafport spineport termination",
     true},
    {"-rack", "rack rackno racknumber rackname rackid cabinet", true},
    {"-location", "location devicelocation", true},  // it stands in for a rack
    {"-height", "u ru uheight height rackunit racku unit elevation uposition", true},
    {"speed", "speed linkspeed rate linkrate speedgbps speedmbps", false},
    {"width", "width linkwidth lanes", false},
    {"cable", "cableid cablelabel cablenumber cableno cable label id", false},
    {"type", "linktype type cabletype sideatype sidebtype", false},
    {"status", "status", false},
});
constexpr std::array<std::string_view, 2> sides{"from", "to"};
constexpr std::array<std::string_view, 2> side_words{"start source src from local near a aend aside enda sidea 1",
                                                     "end destination dest dst to target remote far peer b bend bside "
                                                     "endb sideb z zend zside endz sidez 2"};
constexpr std::array needed{"from", "from-port", "to", "to-port"};

using Columns = std::map<std::string, std::vector<std::size_t>>;

bool is_among(std::string_view word, std::string_view list) { return std::ranges::count(words_in(list), word) != 0; }

std::string compact(std::string_view heading) {
    const std::string text = join(tokens_of(heading), "");
    return text.starts_with("fields") ? text.substr(6) : text;  // "#Fields:" leads an NDT's first heading
}

bool is_of_side(std::string_view heading, const Subject& subject, std::size_t side) {
    return std::ranges::any_of(words_in(side_words.at(side)), [&](std::string_view word) {
        const bool is_bare = subject.name.empty() && heading == word && word.size() > 1;  // "Source"
        return is_bare || (heading.starts_with(word) && is_among(heading.substr(word.size()), subject.headings)) ||
               (heading.ends_with(word) && is_among(heading.substr(0, heading.size() - word.size()), subject.headings));
    });
}

// Headings that name no end go to the ends that lack one, from left to right.
void share_out(Columns& columns, const Subject& subject, const std::vector<std::size_t>& unsided) {
    auto& from = columns["from" + std::string(subject.name)];
    auto& to = columns["to" + std::string(subject.name)];
    if (unsided.empty() || (!from.empty() && !to.empty())) return;
    if (!from.empty() || !to.empty()) {
        (from.empty() ? from : to) = unsided;
    } else if (unsided.size() == 1) {
        (!columns["to"].empty() && unsided[0] > columns["to"][0] ? to : from) = unsided;
    } else {
        from = {unsided[0]};
        to.assign(unsided.begin() + 1, unsided.end());
    }
}

// NetBox's import form has side_a_device, and side_a_name for the port.
void take_name_for_port(Columns& columns, const std::string& side, const std::vector<std::string>& headings) {
    std::vector<std::size_t>& devices = columns[side];
    const auto name = std::ranges::find_if(devices, [&](std::size_t at) { return headings[at].ends_with("name"); });
    if (devices.size() != 2 || name == devices.end() || !columns[side + "-port"].empty()) return;

    columns[side + "-port"] = {*name};
    devices.erase(name);
}

// As a site or NetBox calls the cables for power, consoles and management.
bool is_no_infiniband_type(const std::string& text) {
    const std::string type = compact(text);
    return is_among(type, "management mgmt ethernet eth console serial power oob usb coaxial mrj21trunk") ||
           type.starts_with("dcimpower") || type.starts_with("dcimconsole") ||
           (type.starts_with("cat") && type.find_first_of("35678") == 3);
}

Columns columns_by_heading(const CsvRow& row) {
    Columns columns;
    std::vector<std::string> headings;
    std::ranges::transform(row.cells, std::back_inserter(headings), compact);
    for (const Subject& subject : subjects) {
        std::vector<std::size_t> unsided;
        for (std::size_t at = 0; at < headings.size(); ++at) {
            if (headings[at].empty()) continue;
            if (is_among(headings[at], subject.headings)) {
                unsided.push_back(at);
                continue;
            }
            for (std::size_t side = 0; side < sides.size() && subject.of_an_end; ++side) {
                if (is_of_side(headings[at], subject, side))
                    columns[fmt::format("{}{}", sides.at(side), subject.name)].push_back(at);
            }
        }

        if (subject.of_an_end) share_out(columns, subject, unsided);
        if (!subject.of_an_end) columns[std::string(subject.name)] = unsided;
    }

    for (const std::string_view side : sides) take_name_for_port(columns, std::string(side), headings);

    // A label is on the cable, and an ID only in a database.
    std::ranges::stable_partition(columns["cable"], [&](std::size_t at) { return headings[at] != "id"; });
    return columns;
}

std::optional<std::size_t> column_lettered(std::string_view text) {
    if (text.empty() || text.size() > 2 || !std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; }))
        return std::nullopt;
    const auto value = [](char c) { return static_cast<std::size_t>(c - 'A'); };
    return text.size() == 1 ? value(text[0]) : (26 * (value(text[0]) + 1)) + value(text[1]);
}

std::string letter_of(std::size_t column) {
    const std::string last(1, static_cast<char>('A' + (column % 26)));
    return column < 26 ? last : letter_of((column / 26) - 1) + last;
}

class Sheet {
public:
    explicit Sheet(const PlanColumns& named) : named_(named) {
        const auto is_lettered = [&](const char* name) {
            return named.contains(name) && column_lettered(named.at(name));
        };
        // Then there need be no headings.
        if (std::ranges::all_of(needed, is_lettered)) columns_ = columns_in({});
    }

    std::vector<PlanRow> read(const std::vector<CsvRow>& rows) && {
        for (const CsvRow& row : rows) {
            if (take_headings(row)) {
                // Rows just above the headings are a title: drop them.
                while (!rows_.empty() && (!has_headings_ || rows_.back().problem == no_cable) &&
                       rows_.back().kind != PlanRow::Kind::cable)
                    rows_.pop_back();
                has_headings_ = true;
            } else if (columns_) {
                rows_.push_back(cable_in(row));
            }
        }

        if (columns_) return std::move(rows_);
        const bool is_table = std::ranges::any_of(rows, [](const CsvRow& row) { return row.cells.size() >= 4; });
        fail({is_table || !named_.empty() ? Cause::bad_input : Cause::unsupported,
              named_.empty() ? "no row has headings for two devices and their ports, such as StartDevice, StartPort, "
                               "EndDevice and EndPort"
                             : "no row has the headings that were named, and those for two devices and their ports",
              Hint{"Name the columns", Advice::name_plan_columns}});
    }

private:
    static constexpr const char* no_cable = "it has no cable in it";

    [[nodiscard]] std::optional<Columns> columns_in(const CsvRow& row) const {
        Columns columns = columns_by_heading(row);
        for (const auto& [name, heading] : named_) {
            std::vector<std::size_t> found;
            for (std::size_t at = 0; at < row.cells.size(); ++at) {
                if (compact(row.cells[at]) == compact(heading)) found.push_back(at);
            }
            if (const auto lettered = column_lettered(heading)) found = {*lettered};
            if (found.empty()) return std::nullopt;
            for (auto& other : columns) std::erase(other.second, found[0]);
            columns[name] = found;
        }
        if (std::ranges::any_of(needed, [&](const char* name) { return columns[name].empty(); })) return std::nullopt;
        return columns;
    }

    bool take_headings(const CsvRow& row) {
        // A port has a number or the words of an NDT, so most rows need no closer look.
        const auto is_port = [&](const char* name) {
            const std::string text = compact(cell(row, name));
            return text.find_first_of("0123456789") != std::string::npos && !text.starts_with("port") &&
                   !text.ends_with("port");
        };

        const auto is_heading = [&](const std::string& text) {
            const std::string word = compact(text);
            const auto is_named = [&](const auto& each) { return compact(each.second) == word; };
            return !word.empty() && (is_among(word, subjects[0].headings) || is_of_side(word, subjects[0], 0) ||
                                     (!columns_ && std::ranges::any_of(named_, is_named)));
        };

        if (columns_ && has_headings_ && row.cells == headings_) return true;
        if (columns_ && (is_port("from-port") || is_port("to-port"))) return false;
        if (std::ranges::none_of(row.cells, is_heading)) return false;

        auto columns = columns_in(row);
        if (!columns) return false;
        for (const char* name : needed) {
            const std::vector<std::size_t>& found = (*columns)[name];
            if (found.size() > 1)
                fail({Cause::inconsistent,
                      fmt::format("line {}: columns {} and {} could both be \"{}\"", row.line, letter_of(found[0]),
                                  letter_of(found[1]), name),
                      Hint{"Name the columns", Advice::name_plan_columns}});
        }

        columns_ = std::move(columns);
        headings_ = row.cells;
        return true;
    }

    // Of all the columns that have this subject, those that are not blank.
    [[nodiscard]] std::vector<std::string> cells(const CsvRow& row, const std::string& name) const {
        std::vector<std::string> texts;
        const auto found = columns_->find(name);
        if (found == columns_->end()) return texts;

        for (const std::size_t at : found->second) {
            const std::string text = at < row.cells.size() ? row.cells[at] : "";
            if (text.empty() || is_among(lower_case(text), "- -- — n/a na")) continue;
            texts.push_back(text.starts_with('\'') ? text.substr(1)
                                                   : text);  // it keeps a spreadsheet from reading a formula
        }
        return texts;
    }

    [[nodiscard]] std::string cell(const CsvRow& row, const std::string& name) const {
        std::vector<std::string> texts = cells(row, name);
        return texts.empty() ? "" : std::move(texts[0]);
    }

    [[nodiscard]] PlanEnd end_in(const CsvRow& row, const std::string& side) const {
        const std::string rack = cell(row, side + "-rack");
        return {cell(row, side), cell(row, side + "-port"), rack.empty() ? cell(row, side + "-location") : rack,
                cell(row, side + "-height")};
    }

    [[nodiscard]] PlanRow cable_in(const CsvRow& row) const {
        PlanRow cable{row.line, PlanRow::Kind::remark, end_in(row, "from"), end_in(row, "to")};
        cable.cable_id = cell(row, "cable");
        const auto is_blank = [](const PlanEnd& end) { return end.device.empty() && end.port.empty(); };
        const std::vector<std::string> types = cells(row, "type");
        const auto other_type = std::ranges::find_if(types, is_no_infiniband_type);

        if (cable.from.device.starts_with('#') ||
            (cable.from.port.empty() && cable.to.port.empty() && (is_blank(cable.from) || is_blank(cable.to)))) {
            cable.problem = no_cable;
        } else if (other_type != types.end()) {
            cable.problem = "its link type is " + quote(*other_type);
        } else if (starts_with_any_case(cell(row, "status"), "decommission")) {
            cable.problem = "its status is " + quote(cell(row, "status"));
        } else if (cable.from.device.empty() || cable.to.device.empty()) {
            cable.kind = PlanRow::Kind::unclear;
            cable.problem = "it names no device at one end";
        } else {
            cable.kind = PlanRow::Kind::cable;
            const std::string width = cell(row, "width");
            const std::string text = (parse_decimal(width) ? width + "x" : width) + " " + cell(row, "speed");
            const auto rate = PlannedRate::parse(text);
            const bool lacks_speed = rate && rate->parts.speed == Speed::unknown && rate->gbps == 0;
            cable.rate = rate.value_or(PlannedRate{});
            if (!trim(text).empty() && (!rate || (lacks_speed && !cell(row, "speed").empty() && !width.empty())))
                cable.problem = quote(trim(text)) + " is no speed";
        }
        return cable;
    }

    const PlanColumns& named_;
    std::optional<Columns> columns_;
    std::vector<std::string> headings_;
    bool has_headings_ = false;
    std::vector<PlanRow> rows_;
};

}  // namespace

Result<PlanColumns> parse_plan_columns(std::string_view text) {
    std::vector<std::string> names;
    for (const Subject& subject : subjects) {
        if (!subject.of_an_end) names.emplace_back(subject.name);
        for (std::size_t side = 0; side < sides.size() && subject.of_an_end; ++side)
            names.push_back(fmt::format("{}{}", sides.at(side), subject.name));
    }
    PlanColumns columns;
    for (const std::string_view setting : split(text, ',')) {
        const auto parts = split(setting, '=');
        const std::string name = lower_case(trim(parts[0]));
        if (parts.size() != 2 || trim(parts[1]).empty() || std::ranges::count(names, name) == 0)
            return Error{Cause::usage, quote(setting) + " is not NAME=COLUMN, with one of " + join(names, ", ")};
        columns[name] = trim(parts[1]);
    }
    return columns;
}

std::vector<PlanRow> rows_of_spreadsheet(const std::vector<CsvRow>& rows, const PlanColumns& named) {
    return Sheet(named).read(rows);
}

}  // namespace diag
