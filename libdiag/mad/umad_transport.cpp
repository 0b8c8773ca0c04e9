#include "mad/umad_transport.hpp"
#include "host/device_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstring>

namespace diag {
namespace {

constexpr std::size_t header_size = sizeof(ib_user_mad_t);
constexpr std::size_t packet_words = (header_size + mad_size) / 8;
constexpr std::size_t largest_answer = 1024 * mebibyte;

// Until umad_open_port has succeeded, libibumad assumes an older, shorter header. For a node that we opened ourselves,
// the lengths that it is given must make up the difference.
int header_surplus() { return static_cast<int>(header_size - umad_size()); }

// No error here has the cause not_found, which from a request means that the subnet administrator has no such record.
Result<FileDescriptor> open_node(const UmadNode& node) {
    // With --sysfs-root the tree may be another machine's, and our node of that name another port.
    const Directory real = Sysfs().class_directory("infiniband_mad") / node.name;
    const std::string path = "/dev/infiniband/" + node.name;
    if (real.text("ibdev") != node.device || real.number("port") != node.port) {
        return Error{Cause::no_access, fmt::format("this machine's {} is not {} port {}", path, node.device, node.port),
                     "MADs cannot be sent from a saved sysfs tree"};
    }

    if (node.device.size() < UMAD_CA_NAME_LEN - 1 && node.port != UMAD_ANY_PORT) {
        FileDescriptor opened(umad_open_port(node.device.c_str(), node.port));
        if (opened) return opened;
    }

    // libibumad knows only 64 nodes and short names, and does not say why it failed.
    FileDescriptor file(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    if (!file) {
        const int error_number = errno;
        Error error =
            system_error(path, error_number).in(node.device).with_hint(hint_for_device_file(path, error_number));
        if (error.cause == Cause::not_found) error.cause = Cause::no_access;
        return error;
    }
    if (ioctl(file.get(), IB_USER_MAD_ENABLE_PKEY, nullptr) != 0) return system_error(path, errno);
    return file;
}

void address_globally(ib_mad_addr_t& header, const Address& to) {
    header.grh_present = 1;
    header.gid_index = to.source_gid_index;
    header.hop_limit = 255;
    std::memcpy(header.gid, to.gid->bytes.data(), sizeof header.gid);
}

Address sender_of(const ib_mad_addr_t& header) {
    Address from{
        .lid = {be16toh(header.lid)}, .sl = header.sl, .pkey_index = header.pkey_index, .qp = be32toh(header.qpn)};
    if (header.grh_present != 0) {
        std::memcpy(from.gid.emplace().bytes.data(), header.gid, sizeof header.gid);
        from.source_gid_index = header.gid_index;
    }
    return from;
}

}  // namespace

UmadTransport::UmadTransport(LocalPort port) : port_(std::move(port)), inbox_(packet_words) {}

Result<int> UmadTransport::descriptor_for(const UmadNode& node) {
    if (!open_nodes_.contains(node.name)) {
        auto file = open_node(node);
        if (!file) return file.error();
        open_nodes_.emplace(node.name, std::move(*file));
    }
    return open_nodes_.at(node.name).get();
}

Result<UmadTransport::Agent> UmadTransport::agent_for(MadClass mad_class, std::uint32_t oui, bool serving) {
    const MadClassSpec& spec = spec_of(mad_class);
    const auto register_agent = [&]() -> Result<Agent> {
        const std::optional<UmadNode>& node = is_smp(mad_class) ? port_.smi : port_.gsi;
        if (!node) return is_smp(mad_class) ? why_no_smi(port_) : why_no_gsi(port_);
        const auto fd = descriptor_for(*node);
        if (!fd) return fd.error();

        std::array<long, 16 / sizeof(long)> methods{};
        if (serving) methods[0] = 1L << static_cast<int>(Method::get) | 1L << static_cast<int>(Method::set);
        const int number = static_cast<int>(mad_class);
        const std::uint8_t rmpp = spec.rmpp ? 1 : 0;
        std::array<std::uint8_t, 3> vendor{};
        put(vendor, {0, 24}, oui);
        const int id = spec.has_oui ? umad_register_oui(*fd, number, rmpp, vendor.data(), methods.data())
                                    : umad_register(*fd, number, spec.version, rmpp, methods.data());
        if (id >= 0) return Agent{*fd, id};

        if (errno == EPROTONOSUPPORT && is_smp(mad_class)) {
            return Error{Cause::unsupported, port_.label() + " has no subnet management interface (SMI)",
                         "Use the physical function; on an XDR adapter, add its SMI device with 'rdma dev add'"};
        }
        return system_error(fmt::format("{}: registering class 0x{:02x}", port_.label(), number), errno);
    };

    const std::pair key(mad_class, spec.has_oui ? oui : 0);
    auto found = agents_.find(key);
    if (found == agents_.end()) found = agents_.emplace(key, register_agent()).first;
    return found->second;
}

Result<void> UmadTransport::enable(MadClass mad_class) {
    const auto agent = agent_for(mad_class);
    return agent ? Result<void>() : agent.error();
}

Result<void> UmadTransport::serve(MadClass mad_class, std::uint32_t oui) {
    const auto agent = agent_for(mad_class, oui, true);
    return agent ? Result<void>() : agent.error();
}

Result<void> UmadTransport::send(const Address& to, Bytes mad, milliseconds timeout, unsigned retries) {
    const auto mad_class = get_as<MadClass>(mad, mad_field::mad_class);
    const auto agent = agent_for(mad_class, get_as<std::uint32_t>(mad, mad_field::oui));
    if (!agent) return agent.error();

    const std::size_t size = std::max(mad.size(), mad_size);  // the kernel cuts a longer one into RMPP's segments
    outbox_.assign((header_size + size + 7) / 8, 0);
    auto* packet = reinterpret_cast<ib_user_mad_t*>(outbox_.data());
    copy_from(mad, 0, {reinterpret_cast<std::uint8_t*>(outbox_.data()) + header_size, size});

    if (is_smp(mad_class)) {
        umad_set_addr(packet, to.route ? 0xFFFF : to.lid.value, 0, 0, 0);
    } else {
        umad_set_addr(packet, to.lid.value, static_cast<int>(to.qp), to.sl, static_cast<int>(to.qkey));
        packet->addr.pkey_index = to.pkey_index.value_or(port_.management_pkey_index);
        if (to.gid && !port_.has_subnet()) address_globally(packet->addr, to);
    }

    const auto write = [&] {
        return umad_send(agent->fd, agent->id, packet, static_cast<int>(size) + header_surplus(),
                         static_cast<int>(timeout.count()), static_cast<int>(retries)) == 0;
    };
    if (write()) return {};

    // Some virtual functions insist on a GRH, and this refusal is the only sign of it.
    if (errno == EINVAL && to.gid && packet->addr.grh_present == 0 && !is_smp(mad_class)) {
        address_globally(packet->addr, to);
        if (write()) return {};
    }

    if (errno == ETIMEDOUT || errno == EHOSTUNREACH || errno == ENETUNREACH) {
        return Error{Cause::timeout, port_.label() + " cannot reach that address", "Check the address with ping"};
    }
    return system_error("sending from " + port_.label(), errno);
}

Result<std::optional<Arrival>> UmadTransport::receive(Instant until) {
    std::array<pollfd, 2> watched{};  // an XDR adapter has two nodes
    nfds_t count = 0;
    for (const auto& [name, file] : open_nodes_) watched.at(count++) = {file.get(), POLLIN, 0};
    if (poll(watched.data(), count, poll_timeout(now(), until)) < 0 && errno != EINTR) {
        return system_error("waiting on " + port_.label(), errno);
    }
    for (const pollfd& node : watched) {
        if ((node.revents & POLLERR) != 0) return Error{Cause::io, port_.device + " was removed"};
        if (node.revents != 0) return read_from(node.fd);
    }
    return std::optional<Arrival>();
}

Result<std::optional<Arrival>> UmadTransport::read_from(int fd) {
    for (;;) {
        const std::size_t room = inbox_.size() * 8 - header_size;
        int length = static_cast<int>(room) + header_surplus();
        const int outcome = umad_recv(fd, inbox_.data(), &length, 0);
        const auto* packet = reinterpret_cast<const ib_user_mad_t*>(inbox_.data());
        if (outcome >= 0) {
            const auto size = static_cast<std::size_t>(std::max(0, length - header_surplus()));
            const Bytes mad(reinterpret_cast<const std::uint8_t*>(packet) + header_size, std::min(size, room));
            return std::optional(Arrival{mad, packet->status != 0, sender_of(packet->addr)});
        }

        if (outcome == -EAGAIN || outcome == -EINTR) return std::optional<Arrival>();
        // A multi-packet answer stays queued, and its header says how much room it needs.
        const std::size_t needed = packet->length;
        if (outcome != -ENOSPC || needed <= room + header_size || needed > largest_answer) {
            return system_error("receiving on " + port_.label(), -outcome);
        }
        inbox_ = std::vector<std::uint64_t>((needed + 7) / 8);
    }
}

}  // namespace diag
