// The subnet administrator's records. Each is described once, for decoding, text, JSON and component masks.
#pragma once

#include "mad/sa.hpp"
#include "render/page.hpp"

namespace diag {

struct SaField {
    // Without a field, a line that stands as it is. Without a label, a field that only selects.
    std::string_view label;
    Field field{};
    std::string_view format = "{}";  // for fmt; or "gid", "text" or "type"
    std::string_view selector{};
    std::uint64_t components = 0;  // its bits in the component mask
    bool secret = false;
};

struct SaRecordType {
    std::string_view name, alias;
    Attribute attribute;
    std::size_t size;
    std::string_view heading;
    std::size_t column;  // of the values
    std::vector<SaField> fields;
    std::string_view operands{};  // the selectors that operands stand for, as in "lid/port lid/port"
    Page (*table)(Bytes record, ShowKeys keys, Parts parts) = nullptr;

    [[nodiscard]] Page page(Bytes record, ShowKeys keys, Parts parts = Parts::text_and_record) const;
    [[nodiscard]] const SaField* find_selector(std::string_view selector) const;
    Result<void> select(Selection& selection, std::string_view selector, std::string_view value) const;
    Result<void> select_by_operands(Selection& selection, std::span<const std::string> words) const;
};

// Those that can be asked for by name.
std::span<const SaRecordType> sa_record_types();
// By name or alias, in any letter case. Null if there is none.
const SaRecordType* find_sa_record_type(std::string_view name);

// Shorter views of PortInfoRecord and MCMemberRecord.
enum class SaView : std::uint8_t { manager_port, group, member };
const SaRecordType& sa_view(SaView view);

// A label, dots up to `column`, and the value.
std::string sa_line(std::string_view label, std::string_view value, std::size_t column);

}  // namespace diag
