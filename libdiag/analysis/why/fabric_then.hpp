// The fabric as it was when a job failed, with what each port saw in that time.
#pragma once

#include "analysis/why/first_failure.hpp"

namespace diag::why {

struct Seen {
    bool down = false;     // also if it came back between two samples
    bool flapped = false;  // it did
    bool silent = false;
    bool is_earlier = false;  // it was already down or silent when the time began
    std::uint64_t errors = 0, discards = 0, wrong_partition = 0;
    std::string counter{};    // that counted most of those errors
    bool is_chronic = false;  // it had about as many errors before
    std::optional<TimeSpan> when{};

    bool is_watched = false;          // there are sound samples on both sides of the whole time
    bool is_sampled = false;          // or at least of its end
    std::vector<TimedEvent> lines{};  // in which its host tells that it went down
};

struct PortThen {
    PortId id{};
    PortFacts facts{};
    std::string host{}, device{};  // of an adapter, in lower case
    PortThen* peer = nullptr;
    Seen seen{};

    [[nodiscard]] bool is_on_a_switch() const { return facts.node_type == NodeType::switch_node; }
    [[nodiscard]] bool is_down() const { return seen.down || !seen.lines.empty(); }
};

using Adapters = std::vector<PortThen*>;

// One end of a failed pair.
struct Side {
    std::string host{}, device{};
    std::string address{};  // as the log has it: "LID 7" or an IP address
    Adapters likely{};      // that it probably is
    Adapters possible{};    // those, and any other that it may be

    [[nodiscard]] bool is_named() const { return !host.empty() || !address.empty(); }
    [[nodiscard]] const std::string& owner() const { return host.empty() ? address : host; }
};

class FabricThen {
public:
    FabricThen(const FabricPast& past, const JobLog& log, const Window& window);
    FabricThen(const FabricThen&) = delete;
    FabricThen& operator=(const FabricThen&) = delete;

    // `beside` is the other end, whose rail is the likely one if the log names only a host.
    [[nodiscard]] Side resolve(const LoggedEnd& end, bool is_roce, const Side& beside = {}) const;
    [[nodiscard]] Adapters adapters_of(const std::string& host) const;

    std::map<PortId, PortThen> ports;

private:
    void add_ports();
    void connect_ports();
    [[nodiscard]] PortThen* holder_of(Lid lid) const;
    [[nodiscard]] PortThen* holder_of(const Gid& address) const;
    [[nodiscard]] std::string known_host(const std::string& name) const;

    const FabricPast& past_;
    const JobLog& log_;
    Window window_;
    std::map<std::string, Adapters> by_host_;
    std::map<Lid, Adapters> by_lid_;
    std::map<Guid, PortThen*> by_guid_;
};

}  // namespace diag::why
