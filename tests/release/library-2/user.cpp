// A program written for the second release, which uses all that its installed headers add to the first one's.
// Usage: user layouts | user fabric FILE | user save SNAPSHOT | user check SNAPSHOT
#include <diag/checkup.hpp>
#include <diag/connection.hpp>
#include <diag/error.hpp>
#include <diag/fabric.hpp>
#include <iostream>
#include <utility>

namespace {

using namespace diag;

template <class Whole, class... Field>
void show_layout(const Whole& whole, const char* name, Field Whole::*... fields) {
    const auto* start = reinterpret_cast<const char*>(&whole);
    std::cout << "layout " << name << ' ' << sizeof whole;
    ((std::cout << ' ' << reinterpret_cast<const char*>(&(whole.*fields)) - start << '+' << sizeof(Field)), ...);
    std::cout << '\n';
}

template <class... Value>
void show_values(const char* name, Value... values) {
    std::cout << "layout " << name;
    ((std::cout << ' ' << static_cast<int>(values)), ...);
    std::cout << '\n';
}

// What a compiled program has built in, and the library must agree with.
void show_layouts() {
    using Peer = FabricPort::Peer;
    show_layout({}, "Peer", &Peer::node, &Peer::port);
    show_layout({}, "FabricPort", &FabricPort::guid, &FabricPort::lid, &FabricPort::state, &FabricPort::lanes,
                &FabricPort::speed, &FabricPort::rate_gbps, &FabricPort::peer);
    show_layout({}, "FabricNode", &FabricNode::type, &FabricNode::guid, &FabricNode::description, &FabricNode::ports);
    show_layout({0, {}, Failure(Cause::io, "")}, "FabricGap", &FabricGap::node, &FabricGap::port, &FabricGap::failure);

    show_layout({}, "Target", &Target::kind, &Target::number, &Target::text);
    show_layout({}, "PortAddress", &PortAddress::gid, &PortAddress::lid, &PortAddress::lmc, &PortAddress::port);
    show_layout({}, "PortReading", &PortReading::node, &PortReading::port, &PortReading::counters,
                &PortReading::failure);
    show_layout({}, "RawGet", &RawGet::to, &RawGet::mad_class, &RawGet::attribute, &RawGet::modifier, &RawGet::payload,
                &RawGet::component_mask, &RawGet::oui);
    show_layout({}, "RawAnswer", &RawAnswer::status, &RawAnswer::payload, &RawAnswer::failure);

    using Finding = CheckFinding;
    using Spot = CheckFinding::Spot;
    show_layout({}, "Spot", &Spot::name, &Spot::guid, &Spot::port, &Spot::device);
    show_layout({}, "CheckFinding", &Finding::id, &Finding::check, &Finding::severity, &Finding::places,
                &Finding::evidence, &Finding::next_step, &Finding::counter, &Finding::amount,
                &Finding::interval_seconds, &Finding::limit, &Finding::expected, &Finding::actual, &Finding::unit);
    show_layout({}, "CheckReport", &CheckReport::findings, &CheckReport::checked, &CheckReport::not_checked,
                &CheckReport::gaps);

    show_values("sizes", sizeof(Failure), sizeof(Fabric), sizeof(Connection), sizeof(Checkup));
    show_values("Cause", Cause::usage, Cause::bad_input, Cause::not_found, Cause::no_access, Cause::unsupported,
                Cause::port_down, Cause::timeout, Cause::deadline, Cause::refused, Cause::bad_reply,
                Cause::inconsistent, Cause::busy, Cause::io);
    show_values("Type", FabricNode::Type::adapter, FabricNode::Type::switch_node, FabricNode::Type::router);
    show_values("Kind", Target::Kind::local, Target::Kind::lid, Target::Kind::guid, Target::Kind::gid,
                Target::Kind::route);
    show_values("Level", Finding::Level::note, Finding::Level::warning, Finding::Level::critical);
    show_values("Scope", Checkup::Scope::host, Checkup::Scope::subnet, Checkup::Scope::routes);
    show_values("Figure", Finding::Figure().index(), Finding::Figure(1.0).index(), Finding::Figure("").index());
}

// A base class's constructors and destructor are symbols of their own.
struct DerivedConnection : Connection {
    using Connection::Connection;
};

template <class Kind>
Connection open_and_move() {
    Kind first;
    Kind second(std::move(first));
    first = std::move(second);

    first.set_timeout(std::chrono::seconds(5));
    first.set_m_key(0);
    first.set_sa_key(1);
    return first;
}

void show_counter(const char* label, const std::vector<PortCounter>& counters) {
    for (const PortCounter& counter : counters) {
        if (counter.name == "symbol_error" && counter.value > 0) std::cout << label << ' ' << counter.value << '\n';
    }
}

// It expects tests/lab/odd.topo.
void show_fabric(const std::string& path) {
    std::cout << "port " << open_and_move<DerivedConnection>().port().technology << '\n';
    Connection connection = open_and_move<Connection>();
    std::cout << "carries " << connection.has_smi() << ' ' << connection.has_gsi() << '\n';

    connection.discover().save(path);
    const Fabric fabric = Fabric::load(path);
    const FabricNode& router = *fabric.find(0x300);
    const FabricPort& port = router.ports.at(1);
    std::cout << "fabric " << fabric.nodes().size() << ' ' << fabric.gaps().size() << '\n';
    std::cout << router.description << ' ' << port.state << ' ' << port.lanes << ' ' << port.speed << ' '
              << (port.peer ? fabric.nodes().at(port.peer->node).description : "") << '\n';

    const PortAddress address = connection.resolve(Target::guid(0x301));
    std::cout << "address " << address.gid.value_or("") << ' ' << (address.lid == port.lid) << '\n';
    std::cout << "same " << (connection.resolve(Target::gid(address.gid.value_or(""))).lid == port.lid) << '\n';

    show_counter("one", connection.read_counters(Target::route("0,1"), 3));
    for (const PortReading& reading : connection.read_all_counters(fabric)) show_counter("all", reading.counters);

    const RawGet description{.to = Target::lid(port.lid.value_or(0)), .attribute = 0x10};
    const RawAnswer answer = connection.get({description}).at(0);
    std::cout << "get " << answer.status << ' ' << reinterpret_cast<const char*>(&answer.payload.at(0)) << '\n';
    std::cout << "checked " << !Checkup::of(fabric).run_checks().checked.empty() << '\n';

    try {
        Fabric::load(path + ".missing");
    } catch (const Failure& failure) {
        const Exception& base = failure;
        std::cout << "failure " << name_of(failure.cause()) << ' ' << (*base.what() != '\0') << '\n';
    }
}

// Without their wording, which may change.
void show_findings(const Checkup& checkup) {
    const CheckReport report = checkup.run_checks();
    for (const CheckFinding& finding : report.findings) {
        std::cout << finding.id << ' ' << finding.check << ' ' << static_cast<int>(finding.severity);
        for (const std::vector<CheckFinding::Spot>& place : finding.places) {
            for (const CheckFinding::Spot& end : place) std::cout << " [" << end.name << "]:" << end.port.value_or(0);
        }
        if (finding.amount) std::cout << ' ' << finding.counter << '+' << *finding.amount;
        std::cout << '\n';
    }
    for (const Failure& gap : report.gaps) std::cout << "gap " << name_of(gap.cause()) << '\n';
}

void save_checkup(const std::string& path) {
    Connection connection;
    Checkup::take(connection, Checkup::Scope::routes, std::chrono::milliseconds(1)).save(path);
}

}  // namespace

int main(int argc, char** argv) {
    const std::string action = argc > 1 ? argv[1] : "";
    const std::string path = argc > 2 ? argv[2] : "";

    if (action == "layouts") show_layouts();
    if (action == "fabric") show_fabric(path);
    if (action == "save") save_checkup(path);
    if (action == "check") show_findings(Checkup::load(path));
}
