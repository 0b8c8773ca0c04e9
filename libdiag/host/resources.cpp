#include "host/resources.hpp"

#include <fmt/format.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include <unistd.h>

#include "core/files.hpp"
#include "core/ids.hpp"
#include "core/text.hpp"
#include "host/rdma_netlink.hpp"

namespace diag {
namespace {

using Form = ResourceField::Form;

struct FieldSpec {
    std::string_view name;
    unsigned attribute;
    Form form = Form::number;
    std::string_view words{};  // by value
};

struct TypeSpec {
    std::string_view name;
    unsigned command, table;
    std::vector<FieldSpec> fields;
};

const TypeSpec& spec_of(ResourceType type) {
    constexpr std::string_view qp_types = "SMI GSI RC UC UD RAW_IPV6 RAW_ETHERTYPE UNKNOWN RAW_PACKET XRC_INI XRC_TGT";
    constexpr FieldSpec lqpn{"lqpn", RDMA_NLDEV_ATTR_RES_LQPN};
    constexpr FieldSpec pdn{"pdn", RDMA_NLDEV_ATTR_RES_PDN};
    constexpr FieldSpec cqn{"cqn", RDMA_NLDEV_ATTR_RES_CQN};
    constexpr FieldSpec ctxn{"ctxn", RDMA_NLDEV_ATTR_RES_CTXN};
    constexpr FieldSpec users{"users", RDMA_NLDEV_ATTR_RES_USECNT};

    static const std::array<TypeSpec, all_resource_types.size()> specs{{
        {"qp",
         RDMA_NLDEV_CMD_RES_QP_GET,
         RDMA_NLDEV_ATTR_RES_QP,
         {lqpn,
          {"rqpn", RDMA_NLDEV_ATTR_RES_RQPN},
          {"type", RDMA_NLDEV_ATTR_RES_TYPE, Form::word, qp_types},
          {"state", RDMA_NLDEV_ATTR_RES_STATE, Form::word, "RESET INIT RTR RTS SQD SQE ERR"},
          {"rq-psn", RDMA_NLDEV_ATTR_RES_RQ_PSN},
          {"sq-psn", RDMA_NLDEV_ATTR_RES_SQ_PSN},
          {"path-mig-state", RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, Form::word, "MIGRATED REARM ARMED"},
          pdn}},
        {"cm_id",
         RDMA_NLDEV_CMD_RES_CM_ID_GET,
         RDMA_NLDEV_ATTR_RES_CM_ID,
         {{"cm-idn", RDMA_NLDEV_ATTR_RES_CM_IDN},
          lqpn,
          {"qp-type", RDMA_NLDEV_ATTR_RES_TYPE, Form::word, qp_types},
          {"state", RDMA_NLDEV_ATTR_RES_STATE, Form::word,
           "IDLE ADDR_QUERY ADDR_RESOLVED ROUTE_QUERY ROUTE_RESOLVED CONNECT DISCONNECT ADDR_BOUND LISTEN "
           "DEVICE_REMOVAL DESTROYING"},
          {"ps", RDMA_NLDEV_ATTR_RES_PS, Form::word},
          {"src-addr", RDMA_NLDEV_ATTR_RES_SRC_ADDR, Form::address},
          {"dst-addr", RDMA_NLDEV_ATTR_RES_DST_ADDR, Form::address}}},
        {"cq",
         RDMA_NLDEV_CMD_RES_CQ_GET,
         RDMA_NLDEV_ATTR_RES_CQ,
         {cqn,
          {"cqe", RDMA_NLDEV_ATTR_RES_CQE},
          users,
          {"poll-ctx", RDMA_NLDEV_ATTR_RES_POLL_CTX, Form::word, "DIRECT SOFTIRQ WORKQUEUE UNBOUND_WORKQUEUE"},
          {"adaptive-moderation", RDMA_NLDEV_ATTR_DEV_DIM, Form::flag},
          ctxn}},
        {"mr",
         RDMA_NLDEV_CMD_RES_MR_GET,
         RDMA_NLDEV_ATTR_RES_MR,
         {{"mrn", RDMA_NLDEV_ATTR_RES_MRN},
          {"rkey", RDMA_NLDEV_ATTR_RES_RKEY, Form::key},
          {"lkey", RDMA_NLDEV_ATTR_RES_LKEY, Form::key},
          {"mrlen", RDMA_NLDEV_ATTR_RES_MRLEN},
          pdn}},
        {"pd",
         RDMA_NLDEV_CMD_RES_PD_GET,
         RDMA_NLDEV_ATTR_RES_PD,
         {pdn,
          {"local_dma_lkey", RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY, Form::key},
          users,
          {"unsafe_global_rkey", RDMA_NLDEV_ATTR_RES_UNSAFE_GLOBAL_RKEY, Form::key},
          ctxn}},
        {"ctx", RDMA_NLDEV_CMD_RES_CTX_GET, RDMA_NLDEV_ATTR_RES_CTX, {ctxn}},
        {"srq",
         RDMA_NLDEV_CMD_RES_SRQ_GET,
         RDMA_NLDEV_ATTR_RES_SRQ,
         {{"srqn", RDMA_NLDEV_ATTR_RES_SRQN},
          {"type", RDMA_NLDEV_ATTR_RES_TYPE, Form::word, "BASIC XRC TM"},
          {"lqpn", RDMA_NLDEV_ATTR_RES_QP, Form::ranges},
          pdn,
          cqn}},
    }};
    return specs.at(static_cast<std::size_t>(type));
}

std::string word_for(const FieldSpec& spec, std::uint64_t value) {
    if (spec.attribute == RDMA_NLDEV_ATTR_RES_PS) {
        for (const auto& [code, word] :
             {std::pair{0x002U, "IPoIB"}, {0x13FU, "IB"}, {0x106U, "TCP"}, {0x111U, "UDP"}}) {
            if (code == value) return word;
        }
        return "UNKNOWN";
    }
    if (spec.attribute == RDMA_NLDEV_ATTR_RES_TYPE && value == 0xFF) return "DRIVER";
    std::string_view rest = spec.words;
    for (; value > 0 && !rest.empty(); --value) rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
    return std::string(rest.empty() ? "UNKNOWN" : rest.substr(0, rest.find(' ')));
}

std::optional<ResourceField> decode_field(const FieldSpec& spec, const NetlinkAttributes& entry) {
    ResourceField field{spec.name, spec.form};
    if (spec.form == Form::ranges) {
        for (const NetlinkAttributes& range : entry.entries(spec.attribute)) {
            const std::uint64_t only = range.number(RDMA_NLDEV_ATTR_RES_LQPN).value_or(0);
            field.ranges.emplace_back(range.number(RDMA_NLDEV_ATTR_MIN_RANGE).value_or(only),
                                      range.number(RDMA_NLDEV_ATTR_MAX_RANGE).value_or(only));
        }
        return field.ranges.empty() ? std::nullopt : std::optional(field);
    }

    if (spec.form == Form::address) {
        const Bytes socket = entry.bytes(spec.attribute).value_or(Bytes());
        const auto family = struct_in<sa_family_t>(socket);
        if (family != AF_INET && family != AF_INET6) return std::nullopt;
        field.number = get(socket, {16, 16});
        field.text = family == AF_INET ? ip_address_of(Gid::from(0, {0xFFFFULL << 32 | get(socket, {32, 32})}))
                                       : to_string(Gid::from(get(socket, {64, 64}), {get(socket, {128, 64})}));
        return field;
    }

    const auto number = entry.number(spec.attribute);
    if (!number) return std::nullopt;
    field.number = *number;
    if (spec.form == Form::word) field.text = word_for(spec, *number);
    return field;
}

// The kernel names the thread that made an object. /proc says which process that is.
class Owners {
public:
    void complete(Resource& resource) {
        if (!resource.thread) return;
        const auto [entry, is_new] = threads_.try_emplace(*resource.thread);
        if (is_new) entry->second = {proc_text(*resource.thread, "comm"), process_of(*resource.thread)};
        std::tie(resource.thread_name, resource.process) = entry->second;
    }

private:
    static std::string proc_text(std::uint32_t pid, const char* name) {
        const auto content = read_file(fmt::format("/proc/{}/{}", pid, name), mebibyte);
        return content ? std::string(trim(*content)) : "";
    }

    std::shared_ptr<const Process> process_of(std::uint32_t thread) {
        const std::string status = proc_text(thread, "status");
        auto pid = thread;
        for (const std::string_view line : split(status, '\n')) {
            if (line.starts_with("Tgid:"))
                pid = static_cast<std::uint32_t>(parse_decimal(trim(line.substr(5))).value_or(thread));
        }

        std::shared_ptr<const Process>& known = processes_[pid];
        if (known) return known;

        Process process{pid, proc_text(pid, "comm")};
        const auto descriptors = list_directory(fmt::format("/proc/{}/fd", pid));
        if (!descriptors) return known = std::make_shared<Process>(std::move(process));
        for (const std::string& fd : *descriptors) {
            std::array<char, 64> target{};
            if (readlink(fmt::format("/proc/{}/fd/{}", pid, fd).c_str(), target.data(), target.size() - 1) < 0)
                continue;
            if (std::string_view(target.data()).starts_with("/dev/infiniband/uverbs"))
                process.uverbs.emplace(static_cast<unsigned>(parse_decimal(fd).value_or(0)), target.data());
        }
        return known = std::make_shared<Process>(std::move(process));
    }

    std::map<std::uint32_t, std::pair<std::string, std::shared_ptr<const Process>>> threads_;
    std::map<std::uint32_t, std::shared_ptr<const Process>> processes_;
};

Result<std::vector<RdmaDevice>> list_devices(const std::function<bool(const std::string&)>& wanted,
                                             milliseconds time_limit) {
    if (const auto opened = Netlink::open(NETLINK_RDMA); !opened)
        return opened.error().in("the kernel's RDMA interface").with_hint("Check that ib_core is loaded");

    const auto answers = RdmaNetlink::record({{"the RDMA interface", {}}}, time_limit, [](const RdmaNetlink& netlink) {
        static_cast<void>(netlink.ask({RDMA_NLDEV_CMD_GET}, {}));
    });
    if (!answers[0]) return answers[0].error();

    std::vector<RdmaDevice> devices;
    const auto listed = answers[0]->ask({RDMA_NLDEV_CMD_GET}, [&](const NetlinkAttributes& message) {
        const auto index = message.number(RDMA_NLDEV_ATTR_DEV_INDEX);
        const auto name = message.text(RDMA_NLDEV_ATTR_DEV_NAME);
        if (index && name && wanted(*name))
            devices.push_back(
                {static_cast<std::uint32_t>(*index), *name, message.text(RDMA_NLDEV_ATTR_DEV_PROTOCOL).value_or("")});
    });
    if (!listed) return listed.error();
    return devices;
}

// One QP that the driver cannot describe ends the whole dump. Those are of no port, so a dump for one port passes them.
Result<void> read_table(const RdmaNetlink& netlink, ResourceType type, const RdmaNetlink::Each& each) {
    Result<void> outcome = netlink.ask({spec_of(type).command}, each);
    if (outcome || type != ResourceType::qp || outcome.error().cause == Cause::timeout) return outcome;
    std::vector<unsigned> ports;
    static_cast<void>(netlink.ask({RDMA_NLDEV_CMD_PORT_GET}, [&](const NetlinkAttributes& message) {
        ports.push_back(static_cast<unsigned>(message.number(RDMA_NLDEV_ATTR_PORT_INDEX).value_or(1)));
    }));
    for (const unsigned port : ports) static_cast<void>(netlink.ask({spec_of(type).command, true, port}, each));
    return outcome.error().with_hint("The driver cannot describe one of them, so some may be missing");
}

void read_device(const RdmaNetlink& netlink, const std::shared_ptr<RdmaDevice>& device,
                 std::span<const ResourceType> types, ResourceTables& tables) {
    const auto note = [&](const Result<void>& outcome, std::string_view what) {
        if (!outcome)
            tables.errors.push_back(outcome.error().in(fmt::format("{}: reading its {}", device->name, what)));
    };

    note(netlink.ask({RDMA_NLDEV_CMD_RES_GET, false},
                     [&](const NetlinkAttributes& message) {
                         for (const NetlinkAttributes& entry : message.entries(RDMA_NLDEV_ATTR_RES_SUMMARY)) {
                             const auto name = entry.text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME);
                             const auto count = entry.number(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR);
                             if (name && count) device->counts.emplace_back(*name, *count);
                         }
                     }),
         "summary");

    for (const ResourceType type : types) {
        std::set<std::pair<std::optional<std::uint64_t>, std::uint64_t>> seen;  // by port and ID
        const auto outcome = read_table(netlink, type, [&](const NetlinkAttributes& message) {
            for (const NetlinkAttributes& entry : message.entries(spec_of(type).table)) {
                Resource resource = decode_resource(type, entry);
                resource.device = device;
                if (!resource.id() || seen.emplace(resource.port, *resource.id()).second)
                    tables.resources.push_back(std::move(resource));
            }
        });
        note(outcome, name_of(type));
        if (!outcome) tables.incomplete.insert(type);
    }
}

}  // namespace

std::string_view name_of(ResourceType type) { return spec_of(type).name; }

const ResourceField* Resource::field(std::string_view name) const {
    const auto found = std::ranges::find(fields, name, &ResourceField::name);
    return found == fields.end() ? nullptr : &*found;
}

std::optional<std::uint64_t> Resource::number(std::string_view name) const {
    const ResourceField* found = field(name);
    return found == nullptr ? std::nullopt : std::optional(found->number);
}

std::optional<std::uint64_t> Resource::id() const { return number(spec_of(type).fields.front().name); }

Resource decode_resource(ResourceType type, const NetlinkAttributes& entry) {
    Resource resource{.type = type, .port = entry.number(RDMA_NLDEV_ATTR_PORT_INDEX)};
    resource.fields.reserve(spec_of(type).fields.size());
    for (const FieldSpec& spec : spec_of(type).fields) {
        if (auto field = decode_field(spec, entry)) resource.fields.push_back(std::move(*field));
    }
    resource.module = entry.text(RDMA_NLDEV_ATTR_RES_KERN_NAME).value_or("");
    if (const auto pid = entry.number(RDMA_NLDEV_ATTR_RES_PID); pid > 0U)
        resource.thread = static_cast<std::uint32_t>(*pid);
    return resource;
}

std::vector<std::optional<std::size_t>> parents_of(const std::vector<Resource>& resources) {
    std::map<std::tuple<const RdmaDevice*, ResourceType, std::optional<std::uint64_t>>, std::size_t> by_id;
    for (std::size_t at = 0; at < resources.size(); ++at) {
        if (resources[at].id()) by_id[{resources[at].device.get(), resources[at].type, resources[at].id()}] = at;
    }
    std::vector<std::optional<std::size_t>> parents;
    for (const Resource& resource : resources) {
        ResourceType type = ResourceType::pd;
        if (resource.type == ResourceType::cm_id) type = ResourceType::qp;
        if (resource.type == ResourceType::pd || resource.type == ResourceType::cq) type = ResourceType::ctx;
        const auto found =
            by_id.find({resource.device.get(), type, resource.number(spec_of(type).fields.front().name)});
        parents.push_back(found == by_id.end() ? std::nullopt : std::optional(found->second));
    }
    return parents;
}

Result<ResourceTables> read_resources(std::span<const ResourceType> types,
                                      const std::function<bool(const std::string&)>& wanted, milliseconds time_limit) {
    auto devices = list_devices(wanted, time_limit);
    if (!devices) return devices.error();

    std::vector<RdmaNetlink::Device> asked;
    for (const RdmaDevice& device : *devices) asked.push_back({device.name, device.index});
    const auto answers = RdmaNetlink::record(asked, time_limit, [&](const RdmaNetlink& netlink) {
        static_cast<void>(netlink.ask({RDMA_NLDEV_CMD_RES_GET, false}, {}));
        for (const ResourceType type : types) static_cast<void>(read_table(netlink, type, {}));
    });

    ResourceTables tables;
    for (std::size_t at = 0; at < answers.size(); ++at) {
        const auto device = std::make_shared<RdmaDevice>(std::move((*devices)[at]));
        tables.devices.push_back(device);
        if (answers[at]) {
            read_device(*answers[at], device, types, tables);
        } else {
            tables.errors.push_back(answers[at].error());
            tables.incomplete.insert(types.begin(), types.end());
        }
    }

    Owners owners;
    for (Resource& resource : tables.resources) owners.complete(resource);
    if (types.size() == 1) return tables;

    // The thread that made an object may have ended. It then belongs to whoever holds its context.
    const auto parents = parents_of(tables.resources);
    for (std::size_t at = 0; at < parents.size(); ++at) {
        Resource& resource = tables.resources[at];
        for (auto above = parents[at]; above && !resource.process && resource.module.empty(); above = parents[*above])
            resource.process = tables.resources[*above].process;
    }
    return tables;
}

std::string netdev_of(const std::string& device, unsigned port, milliseconds time_limit) {
    const auto devices = list_devices([&](const std::string& name) { return name == device; }, time_limit);
    if (!devices || devices->empty()) return "";
    const RdmaNetlink::Question question{RDMA_NLDEV_CMD_PORT_GET, false, port};
    const auto answers =
        RdmaNetlink::record({{device, devices->front().index}}, time_limit,
                            [&](const RdmaNetlink& netlink) { static_cast<void>(netlink.ask(question, {})); });
    std::string netdev;
    const auto take = [&](const NetlinkAttributes& message) {
        netdev = message.text(RDMA_NLDEV_ATTR_NDEV_NAME).value_or("");
    };
    return answers[0] && answers[0]->ask(question, take) ? netdev : "";
}

}  // namespace diag
