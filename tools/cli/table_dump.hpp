// Forwarding tables as ibroute and dump_fts print them.
#pragma once

#include "cli/tool.hpp"
#include "query/route/forwarding.hpp"

namespace diag::cli {

Options table_options();

class TableDump {
public:
    // The tool's operands are the first and the last LID.
    explicit TableDump(Tool& tool);

    [[nodiscard]] bool multicast() const { return multicast_; }
    [[nodiscard]] bool names_destinations() const { return !brief_ && !multicast_; }
    // The LIDs to show of a switch that has its SwitchInfo.
    [[nodiscard]] std::pair<unsigned, unsigned> range(const Node& node) const;
    void set_owners(const LidOwners& owners, std::string_view if_unknown);

    void add(const Node& node, const std::string& place, const UnicastTable& table);
    void add(const Node& node, const std::string& place, const std::vector<PortSet>& table);
    // From a whole table that was saved, of a switch whose SwitchInfo may be unknown.
    void add_saved(const Node& node, const std::string& place, UnicastTable table);
    [[nodiscard]] bool shows(std::size_t lid) const { return lid >= first_ && (last_ == 0 || lid <= last_); }
    void finish();

private:
    void start(const Node& node, const std::string& place);
    void end(const Node& node, std::size_t count, Value::List entries);

    Tool& tool_;
    bool all_, brief_, multicast_;
    unsigned first_ = 0, last_ = 0;
    std::vector<std::string> destinations_;  // by LID
    std::string if_unknown_;
    Value::List switches_;
};

// The one program behind dump_fts, dump_lfts and dump_mfts.
int dump_all_tables(int argc, char** argv, const std::string& name, bool multicast);

}  // namespace diag::cli
