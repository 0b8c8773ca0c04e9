// Preloaded, it makes the kernel's RDMA interface misbehave as NETLINK_TROUBLE says: stuck, endless, bad-qp or cq-size.
#include <dlfcn.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

bool has(std::string_view trouble) {
    const char* chosen = std::getenv("NETLINK_TROUBLE");
    return chosen != nullptr && trouble == chosen;
}

// The request that this thread waits for.
nlmsghdr& request() {
    thread_local nlmsghdr last{};
    return last;
}

bool asks_for(unsigned command) { return request().nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command); }

// irdma tells the kernel another size than it tells the program.
void enlarge_cqs(char* attributes, const char* end) {
    for (char* at = attributes; at + NLA_HDRLEN <= end;) {
        const auto* attribute = reinterpret_cast<nlattr*>(at);
        const int type = attribute->nla_type & NLA_TYPE_MASK;
        if (type == RDMA_NLDEV_ATTR_RES_CQ || type == RDMA_NLDEV_ATTR_RES_CQ_ENTRY)
            enlarge_cqs(at + NLA_HDRLEN, at + attribute->nla_len);
        auto* size = reinterpret_cast<std::uint32_t*>(at + NLA_HDRLEN);
        if (type == RDMA_NLDEV_ATTR_RES_CQE) *size = 2 * (*size + 1);
        at += NLA_ALIGN(attribute->nla_len);
    }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved names
extern "C" ssize_t sendto(int fd, const void* data, size_t size, int flags, const sockaddr* to, socklen_t to_size) {
    if (to != nullptr && to->sa_family == AF_NETLINK) std::memcpy(&request(), data, sizeof(nlmsghdr));
    while (has("stuck") && asks_for(RDMA_NLDEV_CMD_RES_QP_GET)) sleep(1000);
    return reinterpret_cast<decltype(&sendto)>(dlsym(RTLD_NEXT, "sendto"))(fd, data, size, flags, to, to_size);
}

extern "C" ssize_t recvmsg(int fd, msghdr* message, int flags) {
    auto* answer = static_cast<nlmsghdr*>(message->msg_iov->iov_base);
    const bool of_every_port = request().nlmsg_len <= NLMSG_HDRLEN + 8;
    if (asks_for(RDMA_NLDEV_CMD_RES_QP_GET) && (has("endless") || (has("bad-qp") && of_every_port))) {
        const std::uint16_t type = has("endless") ? request().nlmsg_type : NLMSG_DONE;
        *answer = {NLMSG_HDRLEN + 4, type, NLM_F_MULTI, request().nlmsg_seq, 0};
        *static_cast<int*>(NLMSG_DATA(answer)) = -EOPNOTSUPP;
        return answer->nlmsg_len;
    }
    const ssize_t size = reinterpret_cast<decltype(&recvmsg)>(dlsym(RTLD_NEXT, "recvmsg"))(fd, message, flags);
    if (has("cq-size") && size > 0 && asks_for(RDMA_NLDEV_CMD_RES_CQ_GET) && answer->nlmsg_type != NLMSG_DONE)
        enlarge_cqs(static_cast<char*>(NLMSG_DATA(answer)), reinterpret_cast<char*>(answer) + answer->nlmsg_len);
    return size;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
