// The files beside a db_csv that have a block of lines for each port: .cables and .pm.
#pragma once

#include <functional>

#include "formats/ibdiagnet/tables.hpp"

namespace diag::ibdiagnet {

// Its text is normalized.
struct SideFile {
    std::string_view text{}, name{};
};

struct PortBlock {
    Guid port_guid{};
    PortNumber port = 0;
    Lid lid{};
    std::uint16_t device_id = 0;
    std::string_view name{};
    std::size_t line = 0;
    std::map<std::string, std::string_view, std::less<>> values{};  // by `key_of`

    [[nodiscard]] std::string_view value_of(std::string_view key) const {
        const auto found = values.find(key);
        return found == values.end() ? std::string_view() : found->second;
    }
};

// `separator` stands between a line's name and its value. It throws if the file is cut short.
void for_each_block(SideFile file, char separator, const std::function<void(const PortBlock&)>& take);

// Finds the port that a side file speaks of. The file may be left from another run, so the port must still have its
// LID.
class PortFinder {
public:
    explicit PortFinder(const Topology& topology);

    [[nodiscard]] std::optional<PortRef> find(Guid guid, PortNumber port, Lid lid) const;

private:
    const Topology& topology_;
    std::unordered_map<Guid, NodeIndex> owners_;
};

}  // namespace diag::ibdiagnet
