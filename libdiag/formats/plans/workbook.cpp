#include "formats/plans/workbook.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <memory>
#include <pugixml.hpp>

#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::size_t max_unpacked_size = 256 * mebibyte;  // of all parts that are read
constexpr std::size_t max_sheet_columns = 1000;

[[noreturn]] void reject_workbook(const std::string& problem) {
    fail({Cause::bad_input, problem, "Save the plan as .xlsx again, or as CSV"});
}

class Package {
public:
    explicit Package(std::string_view content) {
        zip_source_t* source = zip_source_buffer_create(content.data(), content.size(), 0, nullptr);
        archive_.reset(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, nullptr));
        if (archive_) return;

        zip_source_free(source);
        reject_workbook("it is a damaged workbook or archive");
    }

    // Empty if there is no such part.
    pugi::xml_document part(const std::string& name) {
        pugi::xml_document document;
        const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
            zip_fopen(archive_.get(), name.c_str(), ZIP_FL_NOCASE), zip_fclose);
        if (!file) return document;

        std::string text;
        std::string piece(65536, '\0');
        while (const zip_int64_t size = zip_fread(file.get(), piece.data(), piece.size())) {
            if (size < 0) reject_workbook(fmt::format("its part {} is damaged", quote(name)));
            text.append(piece, 0, static_cast<std::size_t>(size));
            unpacked_ += static_cast<std::size_t>(size);
            if (unpacked_ > max_unpacked_size)
                reject_workbook(fmt::format("past the limit of {} MiB when unpacked", max_unpacked_size / mebibyte));
        }

        if (!document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata_single))
            reject_workbook(fmt::format("its part {} is not XML", quote(name)));
        return document;
    }

private:
    std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, zip_discard};
    std::size_t unpacked_ = 0;
};

// Writers give the names any prefix, or none.
bool is_called(std::string_view qualified, std::string_view name) {
    return qualified.substr(qualified.find(':') + 1) == name;
}

pugi::xml_node child_called(pugi::xml_node parent, std::string_view name) {
    return parent.find_child([&](pugi::xml_node each) { return is_called(each.name(), name); });
}

// Its own text, or that of its runs in different fonts.
std::string string_in(pugi::xml_node item) {
    std::string text;
    for (const pugi::xml_node part : item) {
        if (is_called(part.name(), "t")) text += part.text().get();
        if (is_called(part.name(), "r")) text += child_called(part, "t").text().get();
    }
    return text;
}

struct CellName {
    std::size_t column, row;  // from 0, and from 1
};

// "C7"
std::optional<CellName> parse_cell_name(std::string_view text) {
    const std::size_t letters = text.find_first_of("0123456789");
    const auto row = letters >= 1 && letters <= 3 ? parse_decimal(text.substr(letters)) : std::nullopt;
    if (!row) return std::nullopt;

    std::size_t column = 0;
    for (const char letter : text.substr(0, letters))
        column = (26 * column) + (static_cast<unsigned char>(letter) & 31U);
    return CellName{column - 1, *row};
}

class SheetReader {
public:
    explicit SheetReader(const pugi::xml_document& strings) {
        for (const pugi::xml_node item : strings.document_element()) strings_.push_back(string_in(item));
    }

    std::vector<CsvRow> read(const pugi::xml_document& sheet) {
        rows_.clear();
        std::size_t line = 0;
        for (const pugi::xml_node row : child_called(sheet.document_element(), "sheetData")) {
            line = row.attribute("r").as_ullong(line + 1);
            std::size_t column = 0;
            for (const pugi::xml_node cell : row) {
                if (const auto name = parse_cell_name(cell.attribute("r").value())) column = name->column;
                put({column++, line}, std::string(trim(normalize_text(text_of(cell)))));
            }
        }
        for (const pugi::xml_node range : child_called(sheet.document_element(), "mergeCells"))
            fill_down(range.attribute("ref").value());

        std::vector<CsvRow> rows;
        for (auto& [number, cells] : rows_) rows.push_back({number, std::move(cells)});
        return rows;
    }

private:
    // A formula has its last result.
    [[nodiscard]] std::string text_of(pugi::xml_node cell) const {
        const std::string_view type = cell.attribute("t").value();
        const pugi::xml_text value = child_called(cell, "v").text();
        if (type == "inlineStr") return string_in(child_called(cell, "is"));
        if (type != "s" || !value) return value.get();

        if (value.as_ullong() >= strings_.size()) reject_workbook("a cell refers to a text that is not there");
        return strings_[value.as_ullong()];
    }

    void put(CellName at, std::string text) {
        if (text.empty()) return;
        if (at.column >= max_sheet_columns)
            reject_workbook(fmt::format("row {} has more than {} columns", at.row, max_sheet_columns));

        const auto [row, is_new] = rows_.try_emplace(at.row);
        std::vector<std::string>& cells = row->second;
        row_count_ += is_new ? 1 : 0;
        cell_count_ += std::max(at.column + 1, cells.size() + 1) - cells.size();
        size_ += text.size();
        plan_limits.admit(row_count_, cell_count_).or_throw();
        if (size_ > max_plan_size)
            reject_workbook(fmt::format("a plan has at most {} MiB of text", max_plan_size / mebibyte));

        cells.resize(std::max(cells.size(), at.column + 1));
        cells[at.column] = std::move(text);
    }

    // A switch's name often stands once beside all of its rows, as in "A2:A17".
    void fill_down(std::string_view range) {
        const auto top = parse_cell_name(range.substr(0, range.find(':')));
        const auto bottom = parse_cell_name(range.substr(range.find(':') + 1));
        const auto first = top && bottom ? rows_.find(top->row) : rows_.end();
        if (first == rows_.end() || top->column >= first->second.size() || first->second[top->column].empty()) return;

        for (auto row = std::next(first); row != rows_.end() && row->first <= bottom->row; ++row)
            put({top->column, row->first}, first->second[top->column]);
    }

    std::vector<std::string> strings_;
    std::map<std::size_t, std::vector<std::string>> rows_;
    std::size_t row_count_ = 0, cell_count_ = 0, size_ = 0;  // of all sheets
};

// The parts of the workbook by their IDs, and its shared texts by their kind.
std::map<std::string, std::string> parts_in(Package& package) {
    std::map<std::string, std::string> parts;
    const pugi::xml_document relations = package.part("xl/_rels/workbook.xml.rels");
    for (const pugi::xml_node relation : relations.document_element()) {
        const std::string target = relation.attribute("Target").value();
        const bool is_strings = std::string_view(relation.attribute("Type").value()).ends_with("/sharedStrings");
        parts[is_strings ? "sharedStrings" : relation.attribute("Id").value()] =
            target.starts_with('/') ? target.substr(1) : "xl/" + target;
    }
    return parts;
}

}  // namespace

Result<std::vector<Plan>> parse_workbook(std::string_view content, const std::string& file,
                                         const PlanColumns& columns) {
    std::vector<Plan> plans;
    std::optional<Error> why_none;
    const auto read = capture([&] {
        Package package(content);
        const pugi::xml_document workbook = package.part("xl/workbook.xml");
        if (!workbook.document_element()) reject_workbook("it is an archive, and no .xlsx workbook");

        std::map<std::string, std::string> parts = parts_in(package);
        SheetReader reader(package.part(parts["sharedStrings"]));
        for (const pugi::xml_node sheet : child_called(workbook.document_element(), "sheets")) {
            if (std::string_view(sheet.attribute("state").as_string("visible")) != "visible") continue;

            const auto id = sheet.find_attribute([](pugi::xml_attribute each) { return is_called(each.name(), "id"); });
            const pugi::xml_document cells = package.part(parts[id.value()]);
            if (!cells.document_element())
                reject_workbook(fmt::format("its sheet {} is missing", quote(sheet.attribute("name").value())));

            auto plan = plan_of_sheet(reader.read(cells), fmt::format("{}[{}]", file, sheet.attribute("name").value()),
                                      columns);
            if (plan) {
                plans.push_back(std::move(*plan));
                continue;
            }

            // A cover or a list of parts is no plan. A sheet with ambiguous columns is one, and must not be lost.
            const bool is_ambiguous = plan.error().cause == Cause::inconsistent;
            if (is_ambiguous || !why_none || why_none->cause == Cause::unsupported) why_none = plan.error();
            if (is_ambiguous) return plans.clear();
        }
    });

    if (!read) return read.error().in(file);
    if (!plans.empty()) return plans;
    return Error{Cause::bad_input, why_none ? why_none->message : file + ": it has no visible sheet",
                 why_none ? why_none->hint : Hint()};
}

}  // namespace diag
