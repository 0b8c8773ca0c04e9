// What the formats with a line for each link share: from such lines to a topology.
#pragma once

#include <string_view>

#include "model/topology.hpp"

namespace diag {

// What a line says of one end. Whatever it does not say is left as it is here.
struct ListedPort {
    NodeType type = NodeType::adapter;
    Guid node_guid{};
    Guid port_guid{};
    PortNumber number = 0;
    PortNumber port_count = 0;
    std::optional<Lid> lid{};
    std::optional<std::string_view> description{};
    Guid system_image_guid{};
    std::uint32_t vendor_id = 0;
    std::uint16_t device_id = 0;
};

struct ListedLink {
    std::size_t line = 0;
    ListedPort near{};
    std::optional<ListedPort> far{};
    LinkRate rate{};
    PortState state = PortState::unknown;  // of the near end
    PhysicalState physical_state = PhysicalState::unknown;
};

// Its functions throw, with the file and the line.
class LinkList {
public:
    // Which ends of a cable have a line of their own. It shows whether lines are missing.
    enum class Listed : std::uint8_t { both_ends, ends_at_switches, all_once_or_all_twice };

    explicit LinkList(std::string_view file) : file_(file) {}

    void add(const ListedLink& link);
    std::vector<ListedLink>& links() { return links_; }
    Topology finish(Listed listed) &&;

    [[noreturn]] void reject(std::size_t line, std::string_view problem, std::string_view hint = "") const;
    [[noreturn]] void reject_as_cut(std::size_t line, std::string_view problem) const;
    // `value` as a port's number, or as a LID.
    [[nodiscard]] PortNumber port_number(std::size_t line, std::optional<std::uint64_t> value) const;
    [[nodiscard]] Lid lid(std::size_t line, std::optional<std::uint64_t> value) const;

private:
    void group_ports_into_nodes();
    void add_nodes();
    PortRef add_port(std::size_t line, const ListedPort& listed);
    void check_far_ends(Listed listed, const std::vector<std::vector<bool>>& has_line) const;

    std::string_view file_;
    std::vector<ListedLink> links_;
    Topology topology_;
};

// "4x", and a speed by its name or by a lane's rounded Gb/s, as in "14". What is neither is unknown.
LinkRate parse_listed_rate(std::string_view width, std::string_view speed);
PortState parse_listed_state(std::string_view word);  // ACT, ARM, INI or DOWN

}  // namespace diag
