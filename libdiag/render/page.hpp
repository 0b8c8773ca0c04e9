// An answer in the stock tools' text and as a record, both made from one description of its fields.
#pragma once

#include "core/bits.hpp"
#include "core/value.hpp"

namespace diag {

struct Page {
    std::string text{};
    Record record{};

    Page& operator+=(Page more);
};

enum class ShowKeys : bool { no, yes };
// A table has thousands of rows, and their text alone is made several times as fast.
enum class Parts : bool { text, text_and_record };
inline constexpr std::string_view hidden_key = "<not displayed>";

// "LinkWidthActive" as "link_width_active".
std::string json_name(std::string_view label);

// The attributes whose fields libibmad describes.
enum class Layout : std::uint8_t { node_info, switch_info, port_info, port_info_extended, mlnx_ext_port_info };

Page page_of(Layout layout, Bytes attribute, ShowKeys keys = ShowKeys::no, Parts parts = Parts::text_and_record,
             std::string_view indent = "");

// The part of a PortInfo that is about its link.
struct LinkPageOptions {
    bool extended_speeds = false;
    bool extended_speeds2 = false;
    bool m_key = false;
    ShowKeys keys = ShowKeys::no;
};
Page link_page(Bytes port_info, LinkPageOptions options);

// `count` numbers of `width` bits that follow each other from the start of `bytes`.
std::vector<std::uint64_t> numbers_in(Bytes bytes, std::uint16_t width, std::size_t count);
// Each of `numbers` in a fmt format, without separators.
std::string format_each(std::span<const std::uint64_t> numbers, std::string_view format);

}  // namespace diag
