#include "saquery/sa_records.hpp"

#include "core/format.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

void start_line(std::string& text, std::string_view label, std::size_t column) {
    text.append("\t\t").append(label).append(column - std::min(column, label.size()), '.');
}

// Adds the field's value to `text`, and returns it.
Value add_value(std::string& text, const SaField& each, Bytes record) {
    const Bytes start = record.subspan(each.field.offset / 8U);
    if (each.format == "type") {
        text += title_of(static_cast<NodeType>(start[0]));
        return unless_empty(name_of(static_cast<NodeType>(start[0])));
    }
    if (each.format == "gid" || each.format == "text") {
        std::string words =
            each.format == "gid" ? to_string(decode<Gid>(start)) : decode<NodeDescription>(start).text();
        text += printable(words);
        return words;
    }

    const std::size_t from = text.size();
    const std::uint64_t number = get(record, {each.field.offset, std::min<std::uint16_t>(each.field.width, 64)});
    std::array<char, 32> digits{};
    text.append(digits.data(), fmt::format_to(digits.data(), fmt::runtime(each.format), number));
    if (each.field.width > 64) text += fmt::format("{:016x}", get(start, {64, 64}));
    return each.field.width < 64 ? Value(number) : Value(text.substr(from));
}

}  // namespace

std::string sa_line(std::string_view label, std::string_view value, std::size_t column) {
    std::string line;
    start_line(line, label, column);
    return line.append(value) + '\n';
}

Page SaRecordType::page(Bytes record, ShowKeys keys, Parts parts) const {
    Page page;
    page.text.reserve(48 * fields.size());
    page.text = heading;

    for (const SaField& each : fields) {
        if (each.label.empty()) continue;
        start_line(page.text, each.label, each.field.width == 0 ? 0 : column);
        if (each.secret && keys == ShowKeys::no) {
            page.text += hidden_key;
        } else if (each.field.width != 0) {
            Value value = add_value(page.text, each, record);
            // The stock text shows this key to whoever may see it. JSON gets stored, so it has the key only on request.
            if (parts == Parts::text_and_record && (each.label != "SM_Key" || keys == ShowKeys::yes))
                page.record.push_back({json_name(each.label), std::move(value)});
        }
        page.text += '\n';
    }

    if (table != nullptr) page += table(record, keys, parts);
    return page;
}

const SaField* SaRecordType::find_selector(std::string_view selector) const {
    const auto found = std::ranges::find(fields, selector, &SaField::selector);
    return found == fields.end() ? nullptr : &*found;
}

Result<void> SaRecordType::select(Selection& selection, std::string_view selector, std::string_view value) const {
    const SaField& field = *find_selector(selector);
    const auto gid = parse_gid(value);
    const auto number = parse_number(value);
    if (field.format == "gid" ? !gid : !number || *number > all_ones(field.field.width)) {
        return Error{Cause::bad_input, fmt::format("{} must be {}", selector,
                                                   field.format == "gid" ? "a GID"
                                                                         : fmt::format("a number up to {}",
                                                                                       all_ones(field.field.width)))};
    }

    for (unsigned at = 0; at < 64; ++at) {
        if ((field.components >> at & 1) == 0) continue;
        if (field.format == "gid") {
            selection.where({at, field.field}, *gid);
        } else {
            selection.where({at, field.field}, *number);
        }
    }
    return {};
}

Result<void> SaRecordType::select_by_operands(Selection& selection, std::span<const std::string> words) const {
    const std::vector<std::string_view> patterns = words_in(operands);
    for (std::size_t word = 0; word < std::min(words.size(), patterns.size()); ++word) {
        const auto selectors = split(patterns[word], '/');
        const auto values = split(words[word], '/');
        if (values.size() > selectors.size()) return Error{Cause::usage, fmt::format("{} takes {}", name, operands)};
        for (std::size_t at = 0; at < values.size(); ++at) {
            if (values[at].empty() || (selectors[at].ends_with("lid") && values[at] == "0")) continue;
            if (auto taken = select(selection, selectors[at], values[at]); !taken) return taken;
        }
    }
    return {};
}

}  // namespace diag
