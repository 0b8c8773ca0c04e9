#include "host/rdma_netlink.hpp"

#include <fmt/format.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include "core/archive.hpp"
#include "core/text.hpp"
#include "host/device_reader.hpp"

namespace diag {
namespace {

// From "rdma/DEVICE/COMMAND/DUMP/PORT" to a line in hex for each message, and a last one with the cause and the error.
std::optional<std::string> fetch_answer(Directory::Kind /*kind*/, const std::string& path) {
    const auto parts = split(path, '/');
    const auto number = [&](std::size_t at) {
        return static_cast<std::uint32_t>(parse_decimal(parts.at(at)).value_or(0));
    };
    const std::uint32_t device = number(1);
    const std::uint32_t port = number(4);
    Netlink::Query query{(RDMA_NL_NLDEV << 10) + number(2), number(3) != 0};
    if (parts[1] != "all") query.attributes.emplace_back(RDMA_NLDEV_ATTR_DEV_INDEX, bytes_of(device));
    if (port != 0) query.attributes.emplace_back(RDMA_NLDEV_ATTR_PORT_INDEX, bytes_of(port));

    std::string answer;
    auto netlink = Netlink::open(NETLINK_RDMA);
    const Result<void> outcome =
        netlink ? netlink->ask(query, [&](Bytes payload) { answer.append(to_hex(payload)) += '\n'; }) : netlink.error();
    return answer +
           (outcome ? "done" : fmt::format("{} {}", static_cast<int>(outcome.error().cause), outcome.error().message));
}

}  // namespace

Result<void> RdmaNetlink::ask(Question question, const Each& each) const {
    const auto answer = answers_.binary(fmt::format("{}/{:d}/{}", question.command, question.dump, question.port));
    if (!answer) return Error{Cause::timeout, "the kernel does not answer"};
    const auto lines = split(*answer, '\n');
    for (const std::string_view line : std::span(lines).first(each ? lines.size() - 1 : 0)) {
        if (const auto payload = from_hex(line)) each(NetlinkAttributes(*payload));
    }
    const std::string_view last = lines.back();
    if (last == "done") return {};
    return Error{static_cast<Cause>(parse_decimal(last.substr(0, last.find(' '))).value_or(0)),
                 std::string(last.substr(last.find(' ') + 1))};
}

std::vector<Result<RdmaNetlink>> RdmaNetlink::record(const std::vector<Device>& devices, milliseconds time_limit,
                                                     const std::function<void(const RdmaNetlink&)>& reader) {
    std::vector<DeviceRead> reads;
    for (const Device& device : devices)
        reads.push_back({device.name, "rdma/" + (device.index ? std::to_string(*device.index) : "all"),
                         [&](const Directory& answers) { reader(RdmaNetlink(answers)); }, fetch_answer});

    std::vector<Result<RdmaNetlink>> records;
    for (Result<Directory>& answers : read_on_threads(reads, {time_limit, Instant::max()})) {
        if (answers) {
            records.emplace_back(RdmaNetlink(std::move(*answers)));
            continue;
        }

        Error error = answers.error();
        error.message = devices[records.size()].name + ": the kernel does not finish listing its resources";
        records.emplace_back(std::move(error));
    }
    return records;
}

}  // namespace diag
