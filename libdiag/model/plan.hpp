// A cabling plan: cables between devices and ports as people name them, and what those are on the fabric.
#pragma once

#include <map>
#include <vector>

#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/link.hpp"

namespace diag {

// A port, in terms that hold across topologies.
using Socket = std::pair<Guid, PortNumber>;

struct PlanEnd {
    std::string device{}, port{}, rack{}, height{};  // as the plan has them

    // Set by `match_plans`.
    Guid node_guid{};  // none if the fabric has no such device
    PortNumber number = 0;
    bool renamed = false;      // it is known only by what it is cabled to
    bool any_adapter = false;  // the plan does not say which of its host's adapters it is

    [[nodiscard]] Socket socket() const { return {node_guid, number}; }
};

constexpr void describe(auto& field, Type<PlanEnd> /*type*/) {
    field("device_text", &PlanEnd::device, Text::node);
    field("port_text", &PlanEnd::port, Text::port_label);
    field("rack", &PlanEnd::rack, Text::rack);
    field("height", &PlanEnd::height, Text::height);
    field("node_guid", &PlanEnd::node_guid);
    field("port", &PlanEnd::number);
    field("renamed", &PlanEnd::renamed);
    field("any_adapter", &PlanEnd::any_adapter);
}

// As much of a rate as a plan gives.
struct PlannedRate {
    LinkRate parts{};
    unsigned gbps = 0;  // of the link, as it is sold: 200 for 4X HDR

    [[nodiscard]] bool empty() const { return parts == LinkRate{} && gbps == 0; }
    [[nodiscard]] bool admits(LinkRate rate) const;
    [[nodiscard]] bool is_above(LinkRate rate) const;
    [[nodiscard]] std::string text() const;
    // From "4xHDR", "HDR100", "200G" or "200000". None if it is no rate.
    static std::optional<PlannedRate> parse(std::string_view text);
};

constexpr void describe(auto& field, Type<PlannedRate> /*type*/) {
    field("rate", &PlannedRate::parts);
    field("rate_gbps", &PlannedRate::gbps);
}

struct PlanRow {
    enum class Kind : std::uint8_t {
        cable,
        remark,   // it plans no InfiniBand cable
        unclear,  // it should, and cannot be compared
    };

    std::size_t line = 0;
    Kind kind = Kind::cable;
    PlanEnd from{}, to{};
    PlannedRate rate{};
    std::string cable_id{};
    std::string problem{};  // why it is no cable; of a cable, what else in it was not understood

    [[nodiscard]] bool is_on_the_fabric() const { return kind == Kind::cable && from.node_guid && to.node_guid; }
};

constexpr void describe(auto& field, Type<PlanRow> /*type*/) {
    field("line", &PlanRow::line);
    field("kind", &PlanRow::kind);
    field("from", &PlanRow::from);
    field("to", &PlanRow::to);
    field.inlined(&PlanRow::rate);
    field("cable_id", &PlanRow::cable_id, Text::cable_id);
    field("problem", &PlanRow::problem, Text::plan_problem);
}
std::string_view name_of(PlanRow::Kind kind);
constexpr PlanRow::Kind last_of(PlanRow::Kind /*any*/) { return PlanRow::Kind::unclear; }

struct Plan {
    std::string file{};
    std::vector<PlanRow> rows{};
};

constexpr void describe(auto& field, Type<Plan> /*type*/) {
    field("file", &Plan::file, Text::file);
    field("rows", &Plan::rows);
}

struct Replacement {
    Guid was{}, is{};
};

constexpr void describe(auto& field, Type<Replacement> /*type*/) {
    field("was", &Replacement::was);
    field("is", &Replacement::is);
}

// Runs of letters, and runs of digits, in lower case: "IB1/17" gives ib, 1 and 17.
std::vector<std::string> tokens_of(std::string_view text);

}  // namespace diag
