#include "host/netlink.hpp"

#include <libmnl/libmnl.h>

#include <cerrno>

#include "core/clock.hpp"
#include "core/files.hpp"

namespace diag {

NetlinkAttributes::NetlinkAttributes(Bytes payload) {
    all_.reserve(16);
    while (payload.size() >= sizeof(nlattr)) {
        const auto header = struct_in<nlattr>(payload);
        if (header.nla_len < sizeof header || header.nla_len > payload.size()) break;
        all_.emplace_back(mnl_attr_get_type(&header), payload.first(header.nla_len).subspan(sizeof header));
        payload = payload.subspan(std::min<std::size_t>((header.nla_len + 3U) & ~3U, payload.size()));
    }
}

std::optional<Bytes> NetlinkAttributes::bytes(unsigned type) const {
    for (const auto& [each, content] : all_) {
        if (each == type) return content;
    }
    return std::nullopt;
}

std::optional<std::uint64_t> NetlinkAttributes::number(unsigned type) const {
    const Bytes content = bytes(type).value_or(Bytes());
    switch (content.size()) {
        case 1: return content[0];
        case 2: return struct_in<std::uint16_t>(content);
        case 4: return struct_in<std::uint32_t>(content);
        case 8: return struct_in<std::uint64_t>(content);
        default: return std::nullopt;
    }
}

std::optional<std::string> NetlinkAttributes::text(unsigned type) const {
    const auto content = bytes(type);
    if (!content) return std::nullopt;
    return std::string(content->begin(), std::ranges::find(*content, 0));
}

std::vector<NetlinkAttributes> NetlinkAttributes::entries(unsigned type) const {
    const NetlinkAttributes table(bytes(type).value_or(Bytes()));
    std::vector<NetlinkAttributes> found;
    found.reserve(table.all_.size());
    for (const auto& entry : table.all_) found.emplace_back(entry.second);
    return found;
}

Netlink::Netlink(mnl_socket* socket) : socket_(socket, mnl_socket_close) {}

Result<Netlink> Netlink::open(int bus) {
    Netlink netlink(mnl_socket_open2(bus, SOCK_CLOEXEC));
    if (!netlink.socket_ || mnl_socket_bind(netlink.socket_.get(), 0, MNL_SOCKET_AUTOPID) != 0)
        return system_error("netlink", errno);
    const timeval time_limit{10, 0};
    setsockopt(mnl_socket_get_fd(netlink.socket_.get()), SOL_SOCKET, SO_RCVTIMEO, &time_limit, sizeof time_limit);
    return netlink;
}

Result<void> Netlink::ask(const Query& query, const std::function<void(Bytes)>& each) {
    std::vector<std::uint32_t> buffer(16384);
    nlmsghdr* request = mnl_nlmsg_put_header(buffer.data());
    request->nlmsg_type = static_cast<std::uint16_t>(query.type);
    request->nlmsg_flags = NLM_F_REQUEST | (query.dump ? NLM_F_DUMP : NLM_F_ACK);
    request->nlmsg_seq = ++sequence_;
    std::ranges::copy(query.header,
                      static_cast<std::uint8_t*>(mnl_nlmsg_put_extra_header(request, query.header.size())));
    for (const auto& [type, content] : query.attributes)
        mnl_attr_put(request, static_cast<std::uint16_t>(type), content.size(), content.data());
    if (mnl_socket_sendto(socket_.get(), request, request->nlmsg_len) < 0) return system_error("netlink", errno);

    // The kernel repeats an empty page for ever if an entry does not fit into one.
    std::vector<std::uint8_t> last_payload;
    unsigned repeats = 0;
    std::size_t total = 0;
    for (const Instant give_up = Clock::now() + seconds(60);;) {
        if (repeats > 100 || total > 256 * mebibyte || Clock::now() > give_up)
            return Error{Cause::inconsistent, "the kernel's answer does not end"};

        auto left =
            static_cast<int>(mnl_socket_recvfrom(socket_.get(), buffer.data(), buffer.size() * sizeof buffer[0]));
        if (left < 0 && errno == EINTR) continue;
        if (left < 0) return system_error("netlink", errno == EAGAIN ? ETIMEDOUT : errno);
        for (const nlmsghdr* message = request; mnl_nlmsg_ok(message, left); message = mnl_nlmsg_next(message, &left)) {
            const Bytes payload(static_cast<const std::uint8_t*>(mnl_nlmsg_get_payload(message)),
                                mnl_nlmsg_get_payload_len(message));
            if (message->nlmsg_seq != sequence_) continue;
            if (message->nlmsg_type != NLMSG_DONE && message->nlmsg_type != NLMSG_ERROR) {
                repeats = std::ranges::equal(payload, last_payload) ? repeats + 1 : 0;
                last_payload.assign(payload.begin(), payload.end());
                total += payload.size();
                if (repeats == 0) each(payload);
                continue;
            }
            // Either can carry an error, which mnl_cb_run would overlook at the end of a dump.
            const int status = struct_in<int>(payload);
            return status < 0 ? system_error("netlink", -status) : Result<void>();
        }
    }
}

}  // namespace diag
