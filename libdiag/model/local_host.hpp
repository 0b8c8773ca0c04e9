// This host's ports, and what lies around them: PCI Express, GPUs, bonds and GIDs.
#pragma once

#include "core/time_text.hpp"
#include "model/ethernet.hpp"
#include "model/local_port.hpp"
#include "model/symptoms.hpp"

namespace diag {

// One end of a link.
struct PciLink {
    std::string address{};
    double speed = 0, top_speed = 0;  // in GT/s
    unsigned lanes = 0, top_lanes = 0;
    std::uint64_t corrected = 0, nonfatal = 0, fatal = 0;  // errors since the boot
    bool counts_errors = false;

    [[nodiscard]] bool known() const { return speed > 0 && lanes > 0 && lanes <= 32 && top_lanes <= 32; }
};

constexpr void describe(auto& field, Type<PciLink> /*type*/) {
    field("address", &PciLink::address, Text::pci_address);
    field("speed_gts", &PciLink::speed);
    field("top_speed_gts", &PciLink::top_speed);
    field("lanes", &PciLink::lanes);
    field("top_lanes", &PciLink::top_lanes);
    field("corrected_errors", &PciLink::corrected);
    field("nonfatal_errors", &PciLink::nonfatal);
    field("fatal_errors", &PciLink::fatal);
    field("counts_errors", &PciLink::counts_errors);
}

// An address without its function, which all ports of a card share.
inline std::string slot_of(const std::string& address) { return address.substr(0, address.rfind('.')); }

struct NearestGpu {
    std::string address{};
    std::string relation{};                  // in nvidia-smi's words: PIX, PXB, PHB, NODE or SYS
    std::vector<std::string> redirecting{};  // the bridges between them whose ACS sends traffic to the root instead
    bool acs_known = false;                  // of all those bridges

    [[nodiscard]] bool is_near() const { return relation == "PIX" || relation == "PXB"; }
};

constexpr void describe(auto& field, Type<NearestGpu> /*type*/) {
    field("address", &NearestGpu::address, Text::pci_address);
    field("relation", &NearestGpu::relation, Text::keyword);
    field("redirecting", &NearestGpu::redirecting, Text::pci_address);
    field("acs_known", &NearestGpu::acs_known);
}

struct GidEntry {
    std::uint16_t index = 0;
    Gid gid;
    std::optional<unsigned> roce_version{};
    std::optional<std::string> netdev{};
};

constexpr void describe(auto& field, Type<GidEntry> /*type*/) {
    field("index", &GidEntry::index);
    field("gid", &GidEntry::gid);
    field("roce_version", &GidEntry::roce_version);
    field("netdev", &GidEntry::netdev, Text::netdev);
}

struct BondMember {
    std::string name{};
    bool down = false;
    bool left_out = false;  // it has a link, but LACP has not put it into the group that carries the traffic
};

constexpr void describe(auto& field, Type<BondMember> /*type*/) {
    field("name", &BondMember::name, Text::netdev);
    field("down", &BondMember::down);
    field("left_out", &BondMember::left_out);
}

struct Bond {
    std::string name{};
    std::vector<BondMember> members{};
};

constexpr void describe(auto& field, Type<Bond> /*type*/) {
    field("name", &Bond::name, Text::netdev);
    field("members", &Bond::members);
}

enum class JobLibrary : std::uint8_t { any, nccl, ucx };
std::string_view name_of(JobLibrary library);
constexpr JobLibrary last_of(JobLibrary /*any*/) { return JobLibrary::ucx; }

// A number, and who says so: a variable, or a driver.
struct SourcedValue {
    std::string source{};
    unsigned value = 0;
    JobLibrary library = JobLibrary::any;  // that obeys it
    std::string file{};                    // that sets the variable, unless the environment does
    bool is_default = false;               // nothing sets the variable

    [[nodiscard]] std::string origin() const;  // "NCCL_IB_TC in /etc/nccl.conf"
};

constexpr void describe(auto& field, Type<SourcedValue> /*type*/) {
    field("source", &SourcedValue::source, Text::keyword);
    field("value", &SourcedValue::value);
    field("library", &SourcedValue::library);
    field("file", &SourcedValue::file, Text::free);
    field("is_default", &SourcedValue::is_default);
}

struct RocePort {
    EthernetSettings settings{};
    IpSettings ip{};
    std::optional<LldpNeighbour> neighbour{};
    std::vector<std::string> physical{};  // the network devices under it
    std::vector<SourcedValue> classes{};  // each TOS that its traffic is known to get
    std::optional<unsigned> ecn{};        // a bit for each priority that both marks and reacts
    bool has_vlan = false;
    bool faces_this_host = false;  // its cable leads to another of our devices
    bool nccl_uses_it = true, ucx_uses_it = true;
    std::optional<unsigned> nccl_gid_index{};  // that NCCL chooses, if no variable names one

    [[nodiscard]] bool is_used_by(JobLibrary library) const {
        return library == JobLibrary::any || (library == JobLibrary::nccl ? nccl_uses_it : ucx_uses_it);
    }
    // None if that is not known.
    [[nodiscard]] std::optional<unsigned> priority_of(unsigned tos) const;
};

constexpr void describe(auto& field, Type<RocePort> /*type*/) {
    field("settings", &RocePort::settings);
    field("ip", &RocePort::ip);
    field("neighbour", &RocePort::neighbour);
    field("physical", &RocePort::physical, Text::netdev);
    field("classes", &RocePort::classes);
    field("ecn_mask", &RocePort::ecn);
    field("has_vlan", &RocePort::has_vlan);
    field("faces_this_host", &RocePort::faces_this_host);
    field("nccl_uses_it", &RocePort::nccl_uses_it);
    field("ucx_uses_it", &RocePort::ucx_uses_it);
    field("nccl_gid_index", &RocePort::nccl_gid_index);
}

enum class PortRole : std::uint8_t {
    rail,       // it carries the jobs' traffic
    auxiliary,  // front end or storage
    unused,
    disabled,
    management,
    virtual_function,
    representor,
};
std::string_view name_of(PortRole role);
constexpr PortRole last_of(PortRole /*any*/) { return PortRole::representor; }

struct HostPort {
    LocalPort port{};
    std::string model{};
    std::optional<PciLink> pci{};
    std::optional<std::vector<GidEntry>> gids{};
    std::string netdev{};
    std::optional<std::uint64_t> netdev_mtu{};
    std::optional<Error> no_mads{};
    std::vector<PciLink> pci_above{};  // each bridge, up to the root
    std::string board{};
    std::string slot{};
    Guid system_image_guid{};
    bool representor = false;  // it stands for a virtual function at the adapter's own switch
    bool switched_off = false;
    bool was_used = false;  // its counters show that it has had a link
    std::optional<Bond> bond{};
    std::string firmware{};
    std::optional<RocePort> roce{};
    std::optional<NearestGpu> gpu{};
    std::optional<PortRole> given_role{};  // by the administrator, in a saved snapshot
    std::optional<Error> no_verbs{};       // why a job could not open its device

    // The card's end of its link, and then each bridge. Empty if the first is not known.
    [[nodiscard]] std::vector<PciLink> pci_path() const;
};

constexpr void describe(auto& field, Type<HostPort> /*type*/) {
    field("local_port", &HostPort::port);
    field("model", &HostPort::model, Text::model);
    field("pci", &HostPort::pci);
    field("gids", &HostPort::gids);
    field("netdev", &HostPort::netdev, Text::netdev);
    field("netdev_mtu_bytes", &HostPort::netdev_mtu);
    field("no_mads", &HostPort::no_mads);
    field("pci_above", &HostPort::pci_above);
    field("board_id", &HostPort::board, Text::board_id);
    field("slot", &HostPort::slot, Text::pci_address);
    field("system_image_guid", &HostPort::system_image_guid);
    field("representor", &HostPort::representor);
    field("switched_off", &HostPort::switched_off);
    field("was_used", &HostPort::was_used);
    field("bond", &HostPort::bond);
    field("firmware", &HostPort::firmware, Text::firmware);
    field("roce", &HostPort::roce);
    field("gpu", &HostPort::gpu);
    field("given_role", &HostPort::given_role);
    field("no_verbs", &HostPort::no_verbs);
}

// What an adapter's driver has written to the kernel's log, once for each kind.
struct KernelEvent {
    Symptom symptom = Symptom::none;
    std::string address{};  // of the PCI function
    WallTime first{}, last{};
    std::uint64_t count = 0;
};

constexpr void describe(auto& field, Type<KernelEvent> /*type*/) {
    field("event", &KernelEvent::symptom);
    field("address", &KernelEvent::address, Text::pci_address);
    field("first", &KernelEvent::first);
    field("last", &KernelEvent::last);
    field("count", &KernelEvent::count);
}

struct HostSnapshot {
    std::vector<HostPort> ports{};
    std::vector<DeviceError> unreadable{};
    std::optional<std::uint64_t> locked_memory{};  // none: no limit
    bool limit_binds = false;                      // it is a job's own, not root's
    bool limit_known = false;
    std::vector<SourcedValue> gid_indexes{};  // that a job started from here would use
    bool is_virtual_machine = false;
    bool nccl_is_configured = false;
    bool nccl_wants_ipv6 = false;
    std::optional<std::vector<KernelEvent>> kernel_events{};  // none if the log was not read
    bool is_kernel_log_closed = false;                        // to this process
    bool device_files_tried = false;
    std::optional<Error> no_rdma_cm{};
    std::vector<std::string> withheld{};  // devices that this container was not given, and that are left out

    [[nodiscard]] bool has_gpus() const;

    // Each error once.
    void add_unreadable(const std::string& device, const Error& error);

    // Whether its link is worth reading: virtual functions share their card's.
    [[nodiscard]] bool has_own_link(const LocalPort& port) const;
};

constexpr void describe(auto& field, Type<HostSnapshot> /*type*/) {
    field("ports", &HostSnapshot::ports);
    field("unreadable", &HostSnapshot::unreadable);
    field("locked_memory_bytes", &HostSnapshot::locked_memory);
    field("limit_binds", &HostSnapshot::limit_binds);
    field("limit_known", &HostSnapshot::limit_known);
    field("gid_indexes", &HostSnapshot::gid_indexes);
    field("is_virtual_machine", &HostSnapshot::is_virtual_machine);
    field("nccl_is_configured", &HostSnapshot::nccl_is_configured);
    field("nccl_wants_ipv6", &HostSnapshot::nccl_wants_ipv6);
    field("kernel_events", &HostSnapshot::kernel_events);
    field("is_kernel_log_closed", &HostSnapshot::is_kernel_log_closed);
    field("device_files_tried", &HostSnapshot::device_files_tried);
    field("no_rdma_cm", &HostSnapshot::no_rdma_cm);
    field("withheld_devices", &HostSnapshot::withheld, Text::device);
}

}  // namespace diag
