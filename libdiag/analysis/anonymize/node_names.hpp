// Stand-ins for the names of hosts and nodes. They keep what the checks see in a name: its host, the host's family and
// order, a director's boards, and whether it is the factory's.
#pragma once

#include "analysis/anonymize/words.hpp"
#include "model/snapshot.hpp"

namespace diag {

class NameStandIns {
public:
    // `hosts` are the names of all fields of that kind.
    NameStandIns(const Snapshot& snapshot, std::vector<std::string> hosts, WordStandIns& words);

    std::string host(const std::string& name);
    std::string node(const std::string& name, NodeType type = NodeType::unknown);

private:
    void add_hosts(std::vector<std::string> hosts);
    void add_adapters(const Topology& topology, const Hosts& hosts, const NameMap& names);
    void add_other_nodes(const Topology& topology, const NameMap& names);
    std::string new_name(const std::string& name, NodeType type);
    std::string word_by_word(const std::string& name);

    WordStandIns& words_;
    std::unordered_map<std::string, std::string> hosts_, nodes_;  // by the name in lower case
};

}  // namespace diag
