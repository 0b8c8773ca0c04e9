// The parts whose trouble explains the failed pairs.
#pragma once

#include "analysis/why/pair_routes.hpp"

namespace diag::why {

// Fewer errors than this cannot make eight tries in a row fail.
inline constexpr std::uint64_t least_errors_to_blame = 10;

struct PortEnd {
    PortId id;
    PortFacts facts;
    std::string serial{};  // of its module
};

struct Suspect {
    enum class Kind : std::uint8_t { link, switch_node, host, adapter };

    // How surely such trouble breaks a connection.
    enum class Strength : std::uint8_t {
        lone_silence,
        chronic_errors,
        some_errors,
        shared_silence,
        many_errors,
        outage
    };

    Kind kind = Kind::link;
    Strength strength = Strength::outage;
    Symptom symptom = Symptom::none;  // if a line of the log tells it
    std::string host{}, device{}, address{};
    std::vector<PortEnd> ends{};  // both of a cable, or any port of a switch
    std::string reason{};
    std::optional<TimeSpan> when{};
    std::vector<TimedEvent> lines{};
    std::size_t pairs = 0;  // that it explains

    bool has_working_links = false;  // it is a host that has stopped, with no sign of a fault in the network
    bool may_be_its_cable = false;   // it is a host or an adapter whose link nobody has watched
};

std::string_view name_of(Suspect::Kind kind);

// A cable as a suspect, if either end has seen it go down or count errors. `cable` is one of them.
std::optional<Suspect> trouble_of(const PortThen& cable);

// Likeliest first. It notes in `fabric` which ports the log's witnesses speak for.
std::vector<Suspect> find_suspects(const FirstFailure& failure, const std::vector<FailedPair>& pairs, const JobLog& log,
                                   FabricThen& fabric, PairRoutes& routes);

}  // namespace diag::why
