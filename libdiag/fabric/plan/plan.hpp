// A cabling plan: cables between devices and ports as people name them, and what those are on the fabric.
#pragma once

#include <map>

#include "core/archive.hpp"
#include "core/files.hpp"

namespace diag {

inline constexpr std::size_t max_plan_size = 32 * mebibyte;
inline constexpr std::size_t max_plan_lines = 250'000;
inline constexpr std::size_t max_plan_cells = 8'000'000;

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
std::string_view name_of(PlanRow::Kind kind);
constexpr PlanRow::Kind last_of(PlanRow::Kind /*any*/) { return PlanRow::Kind::unclear; }

struct Plan {
    std::string file{};
    std::vector<PlanRow> rows{};
};

// A spreadsheet's columns where their headings do not tell: "from-port" to a heading, or to a letter.
using PlanColumns = std::map<std::string, std::string>;
// From "from=Leaf,from-port=C".
Result<PlanColumns> parse_plan_columns(std::string_view text);

// A spreadsheet, an NDT or ibdiagnet's .topo. It fails with Cause::unsupported for what is none of them.
Result<Plan> parse_plan(std::string_view content, std::string_view file, const PlanColumns& columns = {});

void describe(auto& field, Is<PlanEnd> auto& end) {
    field("device_text", end.device);
    field("port_text", end.port);
    field("rack", end.rack);
    field("height", end.height);
    field("node_guid", end.node_guid);
    field("port", end.number);
    field("renamed", end.renamed);
    field("any_adapter", end.any_adapter);
}

void describe(auto& field, Is<PlanRow> auto& row) {
    field("line", row.line);
    field("kind", row.kind);
    field("from", row.from);
    field("to", row.to);
    field("rate", row.rate.parts);
    field("rate_gbps", row.rate.gbps);
    field("cable_id", row.cable_id);
    field("problem", row.problem);
}

void describe(auto& field, Is<Plan> auto& plan) {
    field("file", plan.file);
    field("rows", plan.rows);
}

}  // namespace diag
