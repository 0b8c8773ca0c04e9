#include "render/records.hpp"

#include <fmt/format.h>

namespace diag {
namespace {

Value if_text(const std::optional<std::string>& text) { return unless_empty(text.value_or("")); }

}  // namespace

Record record_of(const LocalPort& port) {
    Record record{
        {"port", port.number},
        {"technology", name_of(port.technology)},
        {"link_layer", port.words.link_layer},
        {"state", unless_empty(name_of(port.state))},
        {"physical_state", unless_empty(name_of(port.physical_state))},
        {"guid", unless_zero(port.guid())},
        {"gid", port.gid},
        {"capability_mask", port.capability_mask ? Value(fmt::format("0x{:08x}", *port.capability_mask)) : Value()},
        {"smi", port.smi.has_value()},
        {"gsi", port.gsi.has_value()},
        {"smi_only", port.smi_only},
        {"virtual_function", port.virtual_function},
        {"management", port.management},
    };

    // A down port keeps showing an old LID and a made-up rate.
    if (port.is_up()) record = record + Record{{"rate_gbps", port.rate_gbps}} + record_of(port.rate);
    if (port.usable_lid())
        record = record + Record{{"lid", port.lid}, {"lmc", port.lmc}, {"sm_lid", if_unicast(port.sm_lid)}};
    return record;
}

Record record_of(const LocalDevice& device) {
    return {
        {"device", device.name},
        {"type", unless_empty(name_of(device.type))},
        {"model", if_text(device.model)},
        {"firmware", if_text(device.firmware)},
        {"hardware_revision", if_text(device.hardware_revision)},
        {"board_id", if_text(device.board_id)},
        {"description", if_text(device.description)},
        {"guid", unless_zero(device.node_guid.value_or(Guid{}))},
        {"system_image_guid", unless_zero(device.system_image_guid.value_or(Guid{}))},
        {"ports", Value::list_of(device.ports, [](const LocalPort& port) { return record_of(port); })},
    };
}

Record record_of(const CounterSet& counters) {
    Record values;
    Value::List saturated;
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = counters[spec.id];
        if (!reading) continue;
        values.push_back({std::string(spec.name), reading->value()});
        if (reading->saturated()) saturated.emplace_back(spec.name);
    }
    return {{"counters", std::move(values)}, {"saturated", std::move(saturated)}};
}

Record record_of(const PortId& id, const PortFacts& facts) {
    return {{"name", unless_empty(facts.name)},
            {"port", id.number},
            {"guid", unless_zero(facts.guid)},
            {"node_guid", unless_zero(facts.node_guid)},
            {"node_type", unless_empty(name_of(facts.node_type))},
            {"host", unless_empty(id.host)},
            {"device", unless_empty(id.device)},
            {"lid", unless_zero(facts.lid)},
            {"rate_gbps", unless_zero(facts.rate_gbps)},
            {"peer_name", unless_empty(facts.peer_name)},
            {"peer_port", unless_zero(facts.peer_port)},
            {"peer_guid", unless_zero(facts.peer_guid)}};
}

Value local_port_value(const LocalPort& port) { return Record{{"device", port.device}, {"port", port.number}}; }

}  // namespace diag
