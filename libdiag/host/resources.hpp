// The kernel's RDMA resources, and who holds them. Fields have the names that iproute2 gives them.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "host/netlink.hpp"
#include "host/sysfs.hpp"

namespace diag {

enum class ResourceType : std::uint8_t { qp, cm_id, cq, mr, pd, ctx, srq };
inline constexpr std::array all_resource_types{ResourceType::qp, ResourceType::cm_id, ResourceType::cq,
                                               ResourceType::mr, ResourceType::pd,    ResourceType::ctx,
                                               ResourceType::srq};
std::string_view name_of(ResourceType type);

using NumberRanges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

struct ResourceField {
    enum class Form : std::uint8_t { number, key, word, flag, address, ranges };

    std::string_view name;
    Form form;
    std::uint64_t number = 0;  // of an address, its port
    std::string text{};        // a word, or an IP address
    NumberRanges ranges{};
};

struct Process {
    std::uint32_t pid = 0;
    std::string name{};
    std::map<unsigned, std::string> uverbs{};  // by descriptor; empty if we may not look
};

struct RdmaDevice {
    std::uint32_t index = 0;
    std::string name{};
    std::string protocol{};  // ib, roce, iw or opa
    std::vector<std::pair<std::string, std::uint64_t>> counts{};
};

struct Resource {
    ResourceType type{};
    std::shared_ptr<const RdmaDevice> device{};
    std::optional<std::uint64_t> port{};
    std::vector<ResourceField> fields{};  // the first is its ID, unless the kernel is too old to give one

    // The owner is a module or a process, or is out of sight in another PID namespace.
    std::string module{};
    std::optional<std::uint32_t> thread{};  // what the kernel calls its PID
    std::string thread_name{};
    std::shared_ptr<const Process> process{};

    [[nodiscard]] const ResourceField* field(std::string_view name) const;
    [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
    [[nodiscard]] std::optional<std::uint64_t> id() const;
    [[nodiscard]] bool belongs_to_a_port() const { return type == ResourceType::qp || type == ResourceType::cm_id; }
};

struct ResourceTables {
    std::vector<std::shared_ptr<const RdmaDevice>> devices;
    std::vector<Resource> resources;
    std::vector<Error> errors;  // of single tables
    std::set<ResourceType> incomplete;
};

inline constexpr seconds default_resource_time_limit{10};  // for one table of one device

// The devices that `wanted` picks, with their resources of those types.
Result<ResourceTables> read_resources(std::span<const ResourceType> types,
                                      const std::function<bool(const std::string&)>& wanted,
                                      milliseconds time_limit = default_resource_time_limit);

Resource decode_resource(ResourceType type, const NetlinkAttributes& entry);

// For each resource, what it lives in: a connection in its QP, that in its PD, and that in its context.
std::vector<std::optional<std::size_t>> parents_of(const std::vector<Resource>& resources);

// The network device that the kernel has tied to a port. Empty if there is none.
std::string netdev_of(const std::string& device, unsigned port, milliseconds time_limit);

}  // namespace diag
