// What the lists of fields promise: every field survives a file, and no text survives the anonymizer.
#include <fmt/format.h>

#include "analysis/derive.hpp"
#include "core/format.hpp"
#include "formats/bundle/bundle.hpp"
#include "formats/bundle/snapshot_file.hpp"
#include "formats/bundle/snapshot_values.hpp"
#include "model/walk.hpp"
#include "ring.hpp"

namespace diag::test {
namespace {

template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;
template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

// Gives every field a value other than its default, and every list and optional something to hold.
struct Filler {
    template <class T>
    void operator()(T& value, Text /*kind*/) {
        ++count;
        if constexpr (is_optional<T>) {
            value.emplace(typename T::value_type{});
        } else if constexpr (is_list<T> && !std::is_same_v<T, UnicastTables>) {
            value.push_back(typename T::value_type{});
        } else if constexpr (std::is_same_v<T, bool>) {
            value = !value;
        } else if constexpr (std::is_arithmetic_v<T>) {
            value = static_cast<T>(2 + (count % 100));
        } else if constexpr (std::is_enum_v<T> && requires { last_of(value); }) {
            value = value == last_of(value) ? static_cast<T>(1) : last_of(value);
        }
    }

    void operator()(std::string& text, Text /*kind*/) { text = "text"; }
    void operator()(Advice& advice, Text /*kind*/) { advice = Advice::list_ports; }
    void operator()(Guid& guid, Text /*kind*/) { guid = {0x0002'c903'0000'0000 + ++count}; }
    void operator()(Lid& lid, Text /*kind*/) { lid = {7}; }
    void operator()(Gid& gid, Text /*kind*/) { gid = *parse_gid("10.77.1.2"); }
    void operator()(WallTime& time, Text /*kind*/) { time = WallTime(milliseconds(1'798'000'000'000 + ++count)); }
    void operator()(NameMap& names, Text /*kind*/) { names.add({}, ""); }
    void operator()(CounterSet& counters, Text /*kind*/) { counters.set(Counter::xmit_data, {++count, 32, 4}); }
    void operator()(Growths& growths, Text /*kind*/) { growths[3] = Growth{++count, true, true}; }
    void operator()(std::shared_ptr<const LocalPort>& port, Text /*kind*/) { port = std::make_shared<LocalPort>(); }

    std::uint64_t count = 0;
};

// A file is refused unless its parts refer to each other, so those that do come from a real fabric.
Snapshot full_snapshot() {
    Snapshot snapshot;
    Walk{Filler{}}(snapshot);
    FabricSnapshot& fabric = snapshot.fabrics.at(0);
    Gap gap = fabric.topology.gaps.at(0);
    LostLink lost = fabric.topology.lost_links.at(0);

    Ring ring;
    ring.route(shortest);
    Topology& topology = fabric.topology = ring.snapshot.fabrics[0].topology;
    topology.source = Topology::Source::subnet_administrator;
    topology.nodes[1].stated_panel = Panel::q3400;
    topology.nodes[2].stated_panel = Panel::unknown;
    topology.port({1, 1}).fdr10_supported = topology.port({1, 1}).fdr10_enabled = true;
    std::tie(gap.node, gap.port, lost.at) = std::tuple(1, 5, PortRef{2, 6});
    topology.gaps = {gap};
    topology.lost_links = {lost};

    fabric.whole = true;
    fabric.expected = fabric.remembered = Reference{topology};
    fabric.managers = {{{4, 1}, SMInfo{}}};
    (*fabric.managers)[0].info->write(SMInfo::guid_field, 0x501);
    fabric.tables = ring.snapshot.fabrics[0].tables;
    fabric.tables[2] = gap.error;
    fabric.replaced.at(0).is = topology.nodes[1].guid();
    for (PlanEnd* end : {&fabric.plans.at(0).rows.at(0).from, &fabric.plans[0].rows[0].to})
        std::tie(end->node_guid, end->number) = std::tuple(topology.nodes[1].guid(), 3);
    return snapshot;
}

// Every value as text, read from memory and not through the code that saves it.
std::vector<std::string> values_of(Snapshot snapshot) {
    std::vector<std::string> values;
    const auto add = [&]<class T>(T& value, Text /*kind*/) {
        std::string text;
        if constexpr (std::is_same_v<T, std::string> || std::is_arithmetic_v<T>) {
            text = fmt::format("{}", value);
        } else if constexpr (std::is_enum_v<T>) {
            text = std::to_string(static_cast<int>(value));
        } else if constexpr (is_optional<T>) {
            text = value ? "present" : "absent";
        } else if constexpr (std::is_same_v<T, NodeInfo>) {  // the rest of it says how the node was reached
            text = fmt::format("{} {} {} {} {} {}", name_of(value.type()), value.port_count(), value.guid().value,
                               value.system_image_guid().value, value.vendor_id(), value.device_id());
        } else if constexpr (std::is_same_v<T, Result<UnicastTable>>) {
            text = value ? to_hex(*value) : "error";
        } else if constexpr (std::is_same_v<T, PortRef>) {
            text = fmt::format("{} {}", value.node, value.port);
        } else if constexpr (std::is_same_v<T, Growths>) {
            for (const auto& growth : value)
                text += growth ? fmt::format("{} {} {}", growth->amount, growth->reset, growth->saturated) : "-";
        } else if constexpr (std::is_same_v<T, CounterSet>) {
            for (const CounterSpec& spec : all_counters()) {
                const auto reading = value[spec.id];
                text += reading ? fmt::format("{} {} {}", reading->raw, reading->width, reading->scale) : "-";
            }
        } else if constexpr (std::is_trivially_copyable_v<T> && !Described<T>) {
            static_assert(std::has_unique_object_representations_v<T>);
            text = to_hex({reinterpret_cast<const std::uint8_t*>(&value), sizeof value});
        }
        values.push_back(std::string(typeid(T).name()) + " " + text);
    };

    Walk{add}(snapshot);
    return values;
}

std::string unpacked_bundle(const Snapshot& snapshot, Identities identities) {
    std::string file;
    std::string text;
    write_bundle({snapshot}, identities, [&](std::string_view bytes) { file += bytes; }).or_throw();
    gunzip(file, max_bundle_size, [&](std::string_view piece) { text += piece; }).or_throw();
    return text;
}

void require_same_values(const Snapshot& one, const Snapshot& other) {
    const std::vector<std::string> wanted = values_of(one);
    const std::vector<std::string> found = values_of(other);
    REQUIRE(wanted.size() > 1000);

    for (std::size_t at = 0; at < wanted.size(); ++at) {
        CAPTURE(at, wanted[std::max<std::size_t>(at, 1) - 1]);
        REQUIRE(found.at(at) == wanted[at]);
    }
    REQUIRE(found.size() == wanted.size());
}

}  // namespace

TEST_CASE("every field of a full snapshot survives a file and a bundle") {
    Snapshot snapshot = full_snapshot();
    std::size_t count = 0;
    Walk{[&](auto& value, Text /*kind*/) {
        if constexpr (std::is_same_v<decltype(value), std::string&>) value = fmt::format("text{}", ++count);
    }}(snapshot);

    require_same_values(snapshot, must(parse_snapshot(to_snapshot_file(snapshot), "f")));

    // Of the first readings, a bundle has only what is not the same in the second.
    PortSample& first = snapshot.first_readings.at(0);
    first = {.id = first.id, .outcome = first.outcome, .counters = first.counters, .driver = first.driver};
    require_same_values(snapshot, must(parse_bundle(unpacked_bundle(snapshot, Identities::kept), "f")).snapshot);
}

TEST_CASE("no text of a snapshot is in its anonymized bundle") {
    // Each marker also stands in the shapes that a kept word has.
    const char* shape = GENERATE("{}", "{}7", "/home/{}/x", "MF0;{0}:{0}/U1", "MF0;sw:MQM8700/{}", "{0} mlx5_0",
                                 "gpu1 {}", "mlx5_{}", "enx{}", "MT_{}", "Mellanox {}", "eth_rx_pauses_{}",
                                 "localhost {}", "{}.example.org HCA-1", "0000:01:00.{}");
    const char* word = GENERATE("zq{}x", "ZQ{}X");
    CAPTURE(shape, word);

    Snapshot snapshot = full_snapshot();
    std::size_t count = 0;
    Walk{[&](auto& value, Text /*kind*/) {
        if constexpr (std::is_same_v<decltype(value), std::string&>)
            value = fmt::format(fmt::runtime(shape), fmt::format(fmt::runtime(word), ++count));
    }}(snapshot);
    snapshot.host_pattern = "zq0x|([^ ]+)";
    derive(snapshot).or_throw();
    REQUIRE(count > 100);
    CHECK(contains(lower_case(unpacked_bundle(snapshot, Identities::kept)), "zq"));

    const std::string hidden = lower_case(unpacked_bundle(snapshot, Identities::replaced));
    const std::size_t at = std::min(hidden.find("zq"), hidden.size());
    CHECK(hidden.substr(std::max<std::size_t>(at, 30) - 30, at == hidden.size() ? 0 : 60).empty());
    CHECK_FALSE(contains(hidden, "0002c903"));
    CHECK_FALSE(contains(hidden, "10.77.1.2"));
    CHECK(must(parse_bundle(unpacked_bundle(snapshot, Identities::replaced), "f")).snapshot.activity.at(0).port.epoch ==
          0);
}

}  // namespace diag::test
