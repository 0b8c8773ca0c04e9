// Stand-ins for the names in a snapshot, which keep what the checks see in a name: its host, the host's family and
// order, a director's blades, and whether it is the factory's.
#pragma once

#include "collect/snapshot.hpp"

namespace diag {

class Pseudonyms {
public:
    explicit Pseudonyms(const Snapshot& snapshot);

    // Null unless it is a name of the snapshot, or a host or a chassis in one, in any letter case.
    [[nodiscard]] const std::string* find(std::string_view text) const;
    [[nodiscard]] std::size_t longest() const { return longest_; }
    // The same stand-in for the same text: "rack3".
    std::string numbered(std::string_view kind, std::string_view text);

private:
    void add(std::string_view text, std::string stand_in);
    void add_hosts(std::vector<std::string> hosts);
    void add_adapter(const std::string& name, const std::string& host);
    void add_other(const std::string& name, NodeType type);
    void add_plans(const std::vector<Plan>& plans);
    std::string without_own_words(const std::string& name);

    std::unordered_map<std::string, std::string> all_;
    std::map<std::string, std::map<std::string, std::size_t>, std::less<>> numbers_;
    std::size_t longest_ = 0;
};

}  // namespace diag
