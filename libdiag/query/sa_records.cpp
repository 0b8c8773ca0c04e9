#include "query/sa_records.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace diag {

std::string sa_line(std::string_view label, std::string_view value, std::size_t column) {
    return fmt::format("\t\t{:.<{}}{}\n", label, column, value);
}

Page SaRecordType::page(Bytes record, ShowKeys keys) const {
    Page page{std::string(heading)};
    for (const SaField& each : fields) {
        if (each.field.width == 0) page.text += fmt::format("\t\t{}\n", each.label);
        if (each.field.width == 0 || each.label.empty()) continue;
        const Bytes start = record.subspan(each.field.offset / 8U);
        std::string text;
        Value value;
        if (each.secret && keys == ShowKeys::no) {
            text = hidden_key;
        } else if (each.format == "gid") {
            value = text = to_string(decode<Gid>(start));
        } else if (each.format == "text") {
            value = text = decode<NodeDescription>(start).text();
        } else if (each.format == "type") {
            text = title_of(static_cast<NodeType>(start[0]));
            value = unless_empty(name_of(static_cast<NodeType>(start[0])));
        } else if (each.field.width >= 64) {
            value = text = "0x" + format_each(numbers_in(start, 64, each.field.width / 64U), "{:016x}");
        } else {
            text = fmt::format(fmt::runtime(each.format), get(record, each.field));
            value = get(record, each.field);
        }
        page.text += sa_line(each.label, printable(text), column);
        // The stock text shows this key to whoever may see it. JSON gets stored, so there it takes asking.
        if (each.label != "SM_Key" || keys == ShowKeys::yes)
            page.record.push_back({json_name(each.label), std::move(value)});
    }
    if (table != nullptr) page += table(record, keys);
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
        field.format == "gid" ? selection.where({at, field.field}, *gid) : selection.where({at, field.field}, *number);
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
