#include "collect/anonymizer.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::uint64_t first_guid = 0x0200'0000'0000'0001;  // locally administered, so no maker's
constexpr std::size_t guid_text_size = 18;

// Fields whose text comes from our own tables, a maker or the kernel. Any other text is searched for identities.
constexpr auto plain_fields = std::to_array<std::string_view>(
    {"type",     "node_type",      "peer_type", "kind",       "cause",    "part",        "outcome",
     "state",    "physical_state", "speed",     "technology", "driver",   "panel",       "peer_panel",
     "time",     "since",          "from",      "to",         "ports",    "switch_info", "vendor",
     "firmware", "psid",           "board_id",  "model",      "relation", "link_layer",  "fec"});
// Fields that are an identity as a whole, and what they become.
constexpr auto numbered_fields = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"serial", "SN"}, {"rack", "rack"}, {"cable_id", "cable"}, {"problem", "unclear row "}});

bool is_letter_or_digit(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }
bool is_in_a_name(char c) { return is_letter_or_digit(c) || c == '_'; }

bool is_a_guid(std::string_view text) {
    return text.size() == guid_text_size && text.starts_with("0x") && parse_guid(text);
}

// A path may hold a user's or a site's name, unless the system has chosen it.
bool is_a_private_path(std::string_view word) {
    const auto is_below = [&](std::string_view root) { return word.starts_with(root); };
    return word.size() > 1 && word[0] == '/' && std::ranges::none_of(words_in("/sys/ /dev/ /proc/"), is_below);
}

}  // namespace

Anonymizer::Anonymizer(Snapshot& snapshot) : names_(snapshot) {
    snapshot.host_pattern.clear();
    for (FabricSnapshot& fabric : snapshot.fabrics) {
        for (Plan& plan : fabric.plans) {
            // A row that was not understood may have anything in any cell.
            for (PlanRow& row : plan.rows) {
                for (PlanEnd* end : {&row.from, &row.to}) {
                    if (row.kind != PlanRow::Kind::cable) *end = {.node_guid = end->node_guid, .number = end->number};
                }
            }
        }
    }
    if (!snapshot.host) return;
    for (HostPort& each : snapshot.host->ports) {
        if (!each.roce || !each.roce->neighbour) continue;
        // These are whatever the switch's administrator typed, or a MAC address.
        LldpNeighbour& neighbour = *each.roce->neighbour;
        neighbour.description.clear();
        if (!neighbour.port.empty()) neighbour.port = names_.numbered("port", neighbour.port);
        if (!parse_gid(neighbour.address)) neighbour.address.clear();
    }
}

void Anonymizer::note_guids(const Value& value) {
    if (const auto* text = value.as<std::string>(); text != nullptr && is_a_guid(*text)) guids_[*parse_guid(*text)];
    if (const auto* list = value.as<Value::List>()) {
        for (const Value& item : *list) note_guids(item);
    }
    if (const auto* record = value.as<Record>()) {
        for (const Member& member : *record) note_guids(member.value);
    }
}

void Anonymizer::number_guids() {
    std::uint64_t next = first_guid;
    for (auto& entry : guids_) entry.second = Guid{next++};
}

Guid Anonymizer::replace(Guid guid) {
    return guid ? guids_.try_emplace(guid, Guid{first_guid + guids_.size()}).first->second : guid;
}

// Two addresses share as many leading bits afterwards as before, so subnets stay subnets.
Gid Anonymizer::replace(const Gid& address) {
    if (address.is_zero()) return address;
    if (!address.is_ipv4() && address.prefix() == default_subnet_prefix)
        return Gid::from(address.prefix(), replace(address.guid()));
    // An address keeps its kind: IPv4 its first bit and with it unicast, the others their first byte.
    constexpr unsigned ipv4_start = 96;
    const bool is_local_ipv4 = address.is_ipv4() && address.bytes[12] == 169 && address.bytes[13] == 254;
    const unsigned of_ipv4 = ipv4_start + (is_local_ipv4 ? 16 : 3);
    const unsigned of_ipv6 = address.is_link_local() ? 10 : 8;
    Gid result = address;
    Gid prefix;
    for (unsigned bit = 0; bit < 128; ++bit) {
        const auto mask = static_cast<std::uint8_t>(0x80U >> (bit % 8));
        const unsigned first = address.is_ipv4() ? of_ipv4 : of_ipv6;
        // The first is always flipped, so that no address stays as it was.
        if (bit >= first && flips_.try_emplace({prefix, bit}, bit == first || (chance_() & 1U) != 0).first->second)
            result.bytes.at(bit / 8) ^= mask;
        if ((address.bytes.at(bit / 8) & mask) != 0) prefix.bytes.at(bit / 8) |= mask;
    }
    return result;
}

std::optional<std::string> Anonymizer::replace_number(std::string_view word) {
    const bool is_bare = word.size() == guid_text_size - 2 && parse_hex(word);
    if (is_a_guid(word) || is_bare) return to_string(replace(Guid{*parse_hex(word)})).substr(is_bare ? 2 : 0);
    const auto address = word.find_first_of(".:") == std::string_view::npos ? std::nullopt : parse_gid(word);
    if (!address) return std::nullopt;
    if (word.find(':') == std::string_view::npos) return ip_address_of(replace(*address));
    return word.size() == to_long_string(*address).size() ? to_long_string(replace(*address))
                                                          : to_string(replace(*address));
}

std::string Anonymizer::replace_in_prose(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        const std::string_view rest = text.substr(at);
        const bool starts_word = at == 0 || !is_in_a_name(text[at - 1]);
        std::optional<std::string> stand_in;
        constexpr std::size_t longest_address = 45;
        std::size_t length = starts_word ? std::min(rest.size(), std::max(names_.longest(), longest_address)) : 0;
        for (; length > 0; --length) {
            if (length < rest.size() && is_in_a_name(rest[length])) continue;
            const std::string* name = names_.find(rest.substr(0, length));
            stand_in = name != nullptr ? *name : replace_number(rest.substr(0, length));
            if (stand_in) break;
        }
        const std::string_view word = rest.substr(0, rest.find_first_of(" :\""));
        if (!stand_in && (at == 0 || text[at - 1] == ' ' || text[at - 1] == '"') && is_a_private_path(word)) {
            stand_in = names_.numbered("file", word);
            length = word.size();
        }
        result += stand_in.value_or(std::string(1, text[at]));
        at += stand_in ? length : 1;
    }
    return result;
}

std::string Anonymizer::replace_text(const std::string& text, std::string_view field) {
    if (text.empty()) return text;
    if (is_a_guid(text)) return to_string(replace(*parse_guid(text)));
    if (field == "port_info") {
        auto info = decode<PortInfo>(*from_hex(text));
        if (info.subnet_prefix() != 0) info.write(PortInfo::subnet_prefix_field, replace_prefix(info.subnet_prefix()));
        return to_hex(info.bytes);
    }
    if (field == "sm_info") return to_string(replace(Guid{*parse_hex(text.substr(0, 16))})).substr(2) + text.substr(16);
    for (const auto& [name, kind] : numbered_fields) {
        if (field == name) return names_.numbered(kind, text);
    }
    return std::ranges::count(plain_fields, field) != 0 ? text : replace_in_prose(text);
}

Value Anonymizer::replace_in(const Value& value, std::string_view field) {
    if (const auto* text = value.as<std::string>()) return replace_text(*text, field);
    if (const auto* list = value.as<Value::List>())
        return Value::list_of(*list, [&](const Value& item) { return replace_in(item, field); });
    const auto* record = value.as<Record>();
    if (record == nullptr) return value;
    Record result;
    for (const Member& member : *record) {
        // Counters and settings are named by us and by drivers.
        const bool is_ours =
            member.name == "name" && (field == "settings" || field.starts_with("driver_") || field == "health");
        result.push_back({member.name, is_ours ? member.value : replace_in(member.value, member.name)});
    }
    return result;
}

}  // namespace diag
