// The congestion control attributes as the stock tools' text and as records.
#pragma once

#include "mad/congestion_control.hpp"
#include "render/page.hpp"

namespace diag::cc {

Page page_of(const ClassPortInfo& info);
Page page_of(const CongestionInfo& info);
Page page_of(const CongestionKeyInfo& info, ShowKeys keys);
Page page_of(const CongestionLog& log);  // without its empty events
Page page_of(const SwitchCongestionSetting& setting);
Page page_of(const Timestamp& timestamp);

// A single port's text does not name the port, but its record does.
Page page_of(const SwitchPortElement& element, PortNumber port);
Page page_of(std::span<const SwitchPortElement> elements, PortNumber first_port);

// With the entries of the SLs whose bits are set in `sl_mask`.
Page page_of(const CACongestionSetting& setting, std::uint16_t sl_mask);

// `table` may be a part of a table, which starts at `first_index`.
Page page_of(const WholeTable& table, std::size_t first_index);

}  // namespace diag::cc
