// libdiag's public interface to a subnet, through one local port. Every call blocks, and only reads.
#pragma once

#include <chrono>
#include <memory>

#include "fabric.hpp"
#include "ports.hpp"

namespace diag {
inline namespace v1 {

// A port to talk to. The default is the local one.
struct Target {
    enum class Kind : std::uint8_t { local, lid, guid, gid, route };

    static Target lid(std::uint16_t value) { return {Kind::lid, value, ""}; }
    static Target guid(std::uint64_t port_guid) { return {Kind::guid, port_guid, ""}; }
    static Target gid(std::string address) { return {Kind::gid, 0, std::move(address)}; }  // IPv6, or IPv4 on RoCE
    static Target route(std::string ports) { return {Kind::route, 0, std::move(ports)}; }  // directed, such as "0,1,4"

    Kind kind = Kind::local;
    std::uint64_t number = 0;
    std::string text;
};

struct PortAddress {
    std::optional<std::string> gid;    // as an IPv6 address
    std::optional<std::uint16_t> lid;  // the first of 2^lmc
    unsigned lmc = 0;
    unsigned port = 0;  // 0 for a switch
};

struct PortReading {
    std::size_t node = 0;  // in Fabric::nodes
    unsigned port = 0;
    std::vector<PortCounter> counters;
    std::optional<Failure> failure;  // why there are none
};

struct RawGet {
    Target to;
    std::uint8_t mad_class = 0x01;  // subnet management, by LID or by directed route as `to` says
    std::uint16_t attribute = 0;
    std::uint32_t modifier = 0;
    std::vector<std::uint8_t> payload{};  // what follows the class's own header
    std::uint64_t component_mask = 0;     // for the subnet administrator, which the default target then means
    std::uint32_t oui = 0x001405;         // for the vendor classes 0x30 to 0x4F
};

struct RawAnswer {
    std::uint16_t status = 0;  // the agent's; 0 is success
    std::vector<std::uint8_t> payload;
    std::optional<Failure> failure;  // why no answer came
};

// One thread at a time may use it. It keeps the addresses that the port had when it was opened.
class Connection {
public:
    // What is left open is chosen: an active port, InfiniBand before other kinds.
    explicit Connection(const std::string& device = "", unsigned port = 0, const std::string& sysfs_root = "/sys");
    Connection(Connection&& other) noexcept;
    Connection& operator=(Connection&& other) noexcept;
    ~Connection();

    // How long to wait for each of a request's four tries: a second, unless this is called.
    void set_timeout(std::chrono::milliseconds timeout);
    void set_m_key(std::uint64_t key);
    void set_sa_key(std::uint64_t key);

    [[nodiscard]] RdmaPort port() const;
    // Whether the port carries subnet management packets (SMI), and all other MADs (GSI). Both throw if that cannot be
    // told, as when the device node is closed to this user.
    bool has_smi();
    bool has_gsi();

    PortAddress resolve(const Target& target = {});

    // One port's counters, each from the widest attribute that has it. Without a number it is the port that the target
    // names, or that a route arrives at. Where the local port takes no MAD, as on RoCE, they come from sysfs.
    std::vector<PortCounter> read_counters(const Target& target = {}, std::optional<unsigned> port = {});
    // Every linked port, many at a time, in order of node and port.
    std::vector<PortReading> read_all_counters(const Fabric& fabric);

    // By a walk, or without SMI from the subnet administrator.
    Fabric discover();

    // One answer for each, in order. They are sent side by side, within the windows that keep agents safe.
    std::vector<RawAnswer> get(const std::vector<RawGet>& requests);

private:
    friend class Checkup;
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace v1
}  // namespace diag
