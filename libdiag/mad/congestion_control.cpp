#include "mad/congestion_control.hpp"

#include <fmt/format.h>

namespace diag::cc {

Task<Result<CongestionLog>> read_log(Engine& engine, Address to) {
    const Request request = request_for(to, CongestionLog::attribute);
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    const auto log = decode<CongestionLog>(reply->mad, mad_size - sizeof(CongestionLog::bytes));
    if (log.type() == CongestionLog::Type::of_switch || log.type() == CongestionLog::Type::of_ca) co_return log;
    co_return Error{Cause::bad_reply,
                    fmt::format("{}: the log has type {}, which is neither a switch's nor an adapter's",
                                to_string(request), log.read(CongestionLog::log_type))};
}

Task<Result<std::vector<SwitchPortElement>>> read_ports(Engine& engine, Address to, PortNumber first, PortNumber last,
                                                        PortsPerBlock size) {
    std::vector<SwitchPortElement> elements;
    SwitchPortCongestionSetting block;
    for (unsigned port = first; port <= last; ++port) {
        const ElementPlace place = place_of(static_cast<PortNumber>(port), size);
        if (port == first || place.index == 0) {
            const auto answer = co_await read<SwitchPortCongestionSetting>(engine, to, place.block);
            if (!answer) co_return answer.error();
            block = *answer;
        }
        elements.push_back(SwitchPortCongestionSetting::elements.at(block.bytes, place.index));
    }
    co_return elements;
}

Task<Result<WholeTable>> read_table(Engine& engine, Address to) {
    WholeTable table;
    for (std::uint32_t number = 0; table.entries.size() <= table.limit; ++number) {
        const auto block = co_await read<CongestionControlTable>(engine, to, number);
        if (!block) co_return block.error();
        if (number == 0) table.limit = block->read<std::uint16_t>(CongestionControlTable::ccti_limit);
        if (table.limit == 0) break;
        for (std::size_t index = 0;
             index < CongestionControlTable::entries.count && table.entries.size() <= table.limit; ++index)
            table.entries.push_back(CongestionControlTable::entries.at(block->bytes, index));
    }
    co_return table;
}

}  // namespace diag::cc
