#include "analysis/anonymize/anonymizer.hpp"

#include "analysis/anonymize/addresses.hpp"
#include "analysis/anonymize/node_names.hpp"
#include "model/walk.hpp"

namespace diag {
namespace {

constexpr std::array guid_fields{NodeInfo::guid_field, NodeInfo::port_guid_field, NodeInfo::system_image_guid_field};

// Collects what must be numbered in order.
struct IdentityCollector {
    void operator()(const auto& /*other*/, Text /*kind*/) {}
    void operator()(const std::string& text, Text kind) { texts[kind].insert(text); }
    void operator()(const Guid& guid, Text /*kind*/) { guids.insert(guid); }
    void operator()(const NodeInfo& info, Text /*kind*/) {
        for (const Field field : guid_fields) guids.insert(Guid{info.read(field)});
    }

    std::map<Text, std::set<std::string>> texts;
    std::set<Guid> guids;
};

struct Replacer {
    void operator()(auto& /*other*/, Text /*kind*/) {}

    void operator()(std::string& text, Text kind) {
        if (kind == Text::host) {
            text = names.host(text);
        } else if (kind == Text::node) {
            text = names.node(text);
        } else if (kind == Text::address) {
            const auto address = parse_gid(text);
            text = address ? ip_address_of(addresses.replace(*address)) : "";
        } else {
            text = words.replace(kind, text);
        }
    }

    void operator()(std::optional<std::string>& text, Text kind) {
        if (kind == Text::free) text.reset();
    }

    void operator()(Guid& guid, Text /*kind*/) { guid = addresses.replace(guid); }
    void operator()(Gid& address, Text /*kind*/) { address = addresses.replace(address); }

    void operator()(NodeInfo& info, Text /*kind*/) {
        for (const Field field : guid_fields) info.write(field, addresses.replace(Guid{info.read(field)}).value);
    }

    void operator()(PortInfo& info, Text /*kind*/) {
        info.write(PortInfo::subnet_prefix_field, addresses.replace(Gid::from(info.subnet_prefix(), {})).prefix());
    }

    void operator()(SMInfo& info, Text /*kind*/) {
        info.write(SMInfo::guid_field, addresses.replace(info.guid()).value);
    }

    // It comes from the boot's ID, and so would link the bundles of one host.
    void operator()(PortSample& port, Text /*kind*/) { port.epoch = 0; }

    WordStandIns& words;
    NameStandIns& names;
    AddressStandIns& addresses;
};

// Gives the errors, whose messages have been dropped, new ones from their causes.
struct ErrorWriter {
    void operator()(auto& /*other*/, Text /*kind*/) {}

    void operator()(Error& error, Text /*kind*/) {
        if (error.message.empty()) error.message = message_for(error);
    }
    void operator()(DeviceError& error, Text /*kind*/) { error.message = error.device + ": " + message_for(error); }

    static std::string message_for(const Error& error) {
        return "a failure of the kind " + std::string(name_of(error.cause)) +
               ", whose message is not in an anonymized bundle";
    }
};

}  // namespace

void anonymize(Snapshot& snapshot) {
    IdentityCollector found;
    Walk{std::ref(found)}(snapshot);

    WordStandIns words;
    for (const auto& [kind, texts] : found.texts) words.number_in_order(kind, {texts.begin(), texts.end()});
    const std::set<std::string>& hosts = found.texts[Text::host];
    NameStandIns names(snapshot, {hosts.begin(), hosts.end()}, words);
    AddressStandIns addresses(found.guids);

    Walk{Replacer{words, names, addresses}}(snapshot);
    Walk{ErrorWriter{}}(snapshot);
}

}  // namespace diag
