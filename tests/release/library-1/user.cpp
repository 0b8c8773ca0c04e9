// A program written for the first release, which uses everything in its installed headers. Usage: user SYSFS-ROOT
#include <diag/ports.hpp>
#include <diag/verbs.hpp>
#include <iostream>
#include <utility>

namespace {

void show_ports(const std::string& sysfs) {
    for (const diag::RdmaPort& port : diag::list_ports(sysfs)) {
        std::cout << "port " << port.device << ' ' << port.number << ' ' << port.technology << ' ' << port.active << ' '
                  << std::hex << port.guid.value_or(0) << std::dec << ' ' << port.lid.value_or(0) << '\n';
        for (const diag::PortCounter& counter : diag::read_counters(port.device, port.number, sysfs)) {
            std::cout << "counter " << counter.name << ' ' << counter.value << ' ' << counter.saturated << ' '
                      << counter.from_driver << '\n';
        }
    }
    try {
        diag::read_counters("missing0", 1, sysfs);
    } catch (const diag::Exception& error) {
        const std::runtime_error& base = error;
        std::cout << "exception " << (std::string(base.what()).find("missing0") != std::string::npos) << '\n';
    }
}

template <class Whole, class... Field>
void show_layout(const char* name, Field Whole::*... fields) {
    const Whole whole{};
    const auto* start = reinterpret_cast<const char*>(&whole);
    std::cout << "layout " << name << ' ' << sizeof whole;
    ((std::cout << ' ' << reinterpret_cast<const char*>(&(whole.*fields)) - start << '+' << sizeof(Field)), ...);
    std::cout << '\n';
}

// What a compiled program has built in, and the library must agree with.
void show_layouts() {
    using namespace diag;
    show_layout("RdmaPort", &RdmaPort::device, &RdmaPort::number, &RdmaPort::technology, &RdmaPort::active,
                &RdmaPort::guid, &RdmaPort::lid);
    show_layout("PortCounter", &PortCounter::name, &PortCounter::value, &PortCounter::saturated,
                &PortCounter::from_driver);
    show_layout("Identity", &Identity::outcome, &Identity::device, &Identity::type, &Identity::ids);
    show_layout("Relatives", &Relatives::qps, &Relatives::mrs);
    std::cout << "layout SendTracker " << sizeof(SendTracker) << "\nlayout Outcome";
    for (const auto outcome : {Identity::Outcome::found, Identity::Outcome::ambiguous, Identity::Outcome::not_found})
        std::cout << ' ' << static_cast<int>(outcome);
    std::cout << '\n';
}

// A base class's constructors and destructor are symbols of their own.
struct DerivedTracker : diag::SendTracker {
    using SendTracker::SendTracker;
};

template <class Tracker>
int track(ibv_qp* qp) {
    Tracker first(qp->send_cq);
    Tracker second(std::move(first));
    first = std::move(second);
    first.add(qp, 1);
    ibv_send_wr request{};
    ibv_send_wr* bad = nullptr;
    ibv_wc completion{};
    const int result = first.post_send(qp, &request, &bad) + first.poll(1, &completion);
    first.remove(qp);
    return result;
}

}  // namespace

// Linked and never called: these need a device.
int use_a_device(ibv_qp* qp, const ibv_mr* mr) {
    const diag::Relatives relatives{{qp}, {mr}};
    for (const diag::v1::Identity& identity :
         {diag::identify(qp), diag::identify(mr), diag::identify(mr, relatives), diag::identify(qp->pd),
          diag::identify(qp->pd, relatives), diag::identify(qp->send_cq), diag::identify(qp->send_cq, relatives)}) {
        if (identity.outcome != diag::Identity::Outcome::found) throw diag::Exception(identity.device + identity.type);
        const std::vector<std::uint32_t>& ids = identity.ids;
        std::cout << ids.front() << '\n';
    }
    const diag::RdmaPort port = diag::list_ports().at(0);
    std::cout << diag::read_counters(port.device, port.number).size() << '\n';
    return track<diag::SendTracker>(qp) + track<DerivedTracker>(qp);
}

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    show_ports(argv[1]);
    show_layouts();
}
