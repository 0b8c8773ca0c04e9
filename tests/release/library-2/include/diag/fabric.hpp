// libdiag's public view of a fabric: its nodes and cables.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "error.hpp"

namespace diag {
inline namespace v1 {

struct FabricPort {
    struct Peer {
        std::size_t node = 0;  // in Fabric::nodes
        unsigned port = 0;
    };

    std::optional<std::uint64_t> guid;  // a switch has one GUID and one LID for all its ports
    std::optional<std::uint16_t> lid;
    std::string state;                // down, init, armed or active; empty if unknown
    unsigned lanes = 0;               // of a link; 0 if unknown
    std::string speed;                // such as HDR; empty if unknown
    std::optional<double> rate_gbps;  // for data
    std::optional<Peer> peer;
};

struct FabricNode {
    enum class Type : std::uint8_t { adapter, switch_node, router };

    Type type = Type::adapter;
    std::uint64_t guid = 0;
    std::string description;        // any bytes that the node gave
    std::vector<FabricPort> ports;  // by number; only a switch uses port 0
};

// Something that could not be learned, such as what is behind a port.
struct FabricGap {
    std::size_t node;
    std::optional<unsigned> port;
    Failure failure;
};

// It never changes. Copies are cheap, and any thread may read one.
class Fabric {
public:
    // From a saved fabric: JSON, the text form, or the cache of infiniband-diags.
    static Fabric load(const std::string& path);
    // As JSON. A failure leaves the old file as it was.
    void save(const std::string& path) const;

    [[nodiscard]] const std::vector<FabricNode>& nodes() const;           // in order of GUID
    [[nodiscard]] const FabricNode* find(std::uint64_t node_guid) const;  // null if there is none
    [[nodiscard]] const std::vector<FabricGap>& gaps() const;             // empty if the view is whole

private:
    friend class Connection;
    friend class Checkup;
    struct State;
    explicit Fabric(std::shared_ptr<const State> state) : state_(std::move(state)) {}

    std::shared_ptr<const State> state_;
};

}  // namespace v1
}  // namespace diag
