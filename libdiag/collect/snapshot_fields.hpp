// The names under which a saved snapshot has its parts. They are a stored format: only add to them.
#pragma once

#include "collect/snapshot.hpp"
#include "core/archive.hpp"

namespace diag {

constexpr Driver last_of(Driver /*any*/) { return Driver::rxe; }
constexpr Technology last_of(Technology /*any*/) { return Technology::other; }
constexpr PortSample::Outcome last_of(PortSample::Outcome /*any*/) { return PortSample::Outcome::skipped; }
constexpr Problem::Part last_of(Problem::Part /*any*/) { return Problem::Part::adapters; }
std::string_view name_of(PortSample::Outcome outcome);
std::string_view name_of(Problem::Part part);

Value to_value(const NameMap& names);
void from_value(const Value& value, NameMap& names);
Value to_value(const FabricSnapshot& fabric);
void from_value(const Value& value, FabricSnapshot& fabric);
Value to_value(const CounterSet& counters);
void from_value(const Value& value, CounterSet& counters);
Value to_value(const Growths& growths);
void from_value(const Value& value, Growths& growths);

void describe(auto& field, Is<UmadNode> auto& node) {
    field("name", node.name);
    field("device", node.device);
    field("port", node.port);
}

void describe(auto& field, Is<LocalPort::Words> auto& words) {
    field("state", words.state);
    field("physical_state", words.physical_state);
    field("rate", words.rate);
    field("link_layer", words.link_layer);
    field("gid", words.gid);
}

void describe(auto& field, Is<LocalPort> auto& port) {
    field("device", port.device);
    field("port", port.number);
    field("technology", port.technology);
    field("virtual_function", port.virtual_function);
    field("smi_only", port.smi_only);
    field("state", port.state);
    field("physical_state", port.physical_state);
    field("rate_gbps", port.rate_gbps);
    field("rate", port.rate);
    field("lid", port.lid);
    field("sm_lid", port.sm_lid);
    field("lmc", port.lmc);
    field("sm_sl", port.sm_sl);
    field("capability_mask", port.capability_mask);
    field("gid", port.gid);
    field("management_pkey_index", port.management_pkey_index);
    field("limited_member", port.limited_member);
    field("has_planes", port.has_planes);
    field("management", port.management);
    field("words", port.words);
    field("smi", port.smi);
    field("gsi", port.gsi);
}

void describe(auto& field, Is<PciLink> auto& link) {
    field("address", link.address);
    field("speed_gts", link.speed);
    field("top_speed_gts", link.top_speed);
    field("lanes", link.lanes);
    field("top_lanes", link.top_lanes);
    field("corrected_errors", link.corrected);
    field("nonfatal_errors", link.nonfatal);
    field("fatal_errors", link.fatal);
}

void describe(auto& field, Is<GidEntry> auto& entry) {
    field("index", entry.index);
    field("gid", entry.gid);
    field("roce_version", entry.roce_version);
    field("netdev", entry.netdev);
}

void describe(auto& field, Is<BondMember> auto& member) {
    field("name", member.name);
    field("down", member.down);
    field("left_out", member.left_out);
}

void describe(auto& field, Is<Bond> auto& bond) {
    field("name", bond.name);
    field("members", bond.members);
}

void describe(auto& field, Is<Choice> auto& choice) {
    field("source", choice.source);
    field("value", choice.value);
}

void describe(auto& field, Is<RocePort> auto& roce) {
    field("settings", roce.settings);
    field("ip", roce.ip);
    field("neighbour", roce.neighbour);
    field("physical", roce.physical);
    field("classes", roce.classes);
    field("ecn_mask", roce.ecn);
    field("has_vlan", roce.has_vlan);
    field("faces_this_host", roce.faces_this_host);
}

void describe(auto& field, Is<HostPort> auto& entry) {
    field("local_port", entry.port);
    field("model", entry.model);
    field("pci", entry.pci);
    field("gids", entry.gids);
    field("netdev", entry.netdev);
    field("netdev_mtu_bytes", entry.netdev_mtu);
    field("no_mads", entry.no_mads);
    field("pci_above", entry.pci_above);
    field("board_id", entry.board);
    field("slot", entry.slot);
    field("system_image_guid", entry.system_image_guid);
    field("representor", entry.representor);
    field("switched_off", entry.switched_off);
    field("was_used", entry.was_used);
    field("bond", entry.bond);
    field("firmware", entry.firmware);
    field("roce", entry.roce);
    field("gpu", entry.gpu);
}

void describe(auto& field, Is<HostSnapshot> auto& host) {
    field("ports", host.ports);
    field("unreadable", host.unreadable);
    field("locked_memory_bytes", host.locked_memory);
    field("limit_binds", host.limit_binds);
    field("limit_known", host.limit_known);
    field("gid_indexes", host.gid_indexes);
    field("is_virtual_machine", host.is_virtual_machine);
}

void describe(auto& field, Is<PortId> auto& id) {
    field("host", id.host);
    field("device", id.device);
    field("guid", id.guid);
    field("port", id.number);
}

void describe(auto& field, Is<PortFacts> auto& facts) {
    field("node_type", facts.node_type);
    field("node_guid", facts.node_guid);
    field("guid", facts.guid);
    field("name", facts.name);
    field("lid", facts.lid);
    field("rate_gbps", facts.rate_gbps);
    field("peer_guid", facts.peer_guid);
    field("peer_port", facts.peer_port);
    field("peer_name", facts.peer_name);
    field("panel", facts.panel);
    field("peer_panel", facts.peer_panel);
}

void describe(auto& field, Is<NamedCounter> auto& counter) {
    field("name", counter.name);
    field("value", counter.value);
}

void describe(auto& field, Is<Reading> auto& reading) {
    field("raw", reading.raw);
    field("width_bits", reading.width);
    field("scale", reading.scale);
}

void describe(auto& field, Is<Growth> auto& growth) {
    field("amount", growth.amount);
    field("reset", growth.reset);
    field("saturated", growth.saturated);
}

void describe(auto& field, Is<PortSample> auto& sample) {
    field("id", sample.id);
    field("facts", sample.facts);
    field("outcome", sample.outcome);
    field("counters", sample.counters);
    field("driver_counters", sample.driver);
    field("up", sample.up);
    field("epoch", sample.epoch);
    field("rate", sample.rate);
    field("peer_type", sample.peer_type);
    field("peer_lid", sample.peer_lid);
    field("local_port", sample.local);
    field("netdev", sample.netdev);
    field("driver", sample.driver_type);
}

void describe(auto& field, Is<Activity> auto& activity) {
    field("port", activity.port);
    field("seconds", activity.seconds);
    field("growth", activity.growth);
    field("driver_growth", activity.driver_growth);
    field("from_history", activity.from_history);
    field("times_down", activity.times_down);
}

void describe(auto& field, Is<Problem> auto& problem) {
    field("part", problem.part);
    field("error", problem.error);
    field("node_guid", problem.node_guid);
    field("node_name", problem.node_name);
    field("port", problem.port);
    field("whole_part", problem.whole_part);
}

void describe(auto& field, Is<Timeline::Step> auto& step) {
    field("from", step.from);
    field("to", step.to);
    field("transmit_bytes_per_second", step.transmit);
    field("receive_bytes_per_second", step.receive);
    field("wait_ticks_per_second", step.wait);
}

void describe(auto& field, Is<Timeline::Errors> auto& errors) {
    field("time", errors.time);
    field("amount", errors.amount);
}

void describe(auto& field, Is<Timeline::Light> auto& light) {
    field("time", light.time);
    field("receive_mw", light.receive_mw);
}

void describe(auto& field, Is<Timeline> auto& timeline) {
    field("port", timeline.port);
    field("steps", timeline.steps);
    field("errors", timeline.errors);
    field("light", timeline.light);
}

void describe(auto& field, Is<Snapshot> auto& snapshot) {
    field("host_name", snapshot.host_name);
    field("time", snapshot.time);
    field("names", snapshot.names);
    field("host_pattern", snapshot.host_pattern);
    field("fabrics", snapshot.fabrics);
    field("host", snapshot.host);
    field("activity", snapshot.activity);
    field("counter_problems", snapshot.counter_problems);
    field("timelines", snapshot.timelines);
    field("gaps", snapshot.gaps);
    field("cables", snapshot.cables);
    field("why_no_fabric", snapshot.why_no_fabric);
    field("first_readings", snapshot.first_readings);
}

}  // namespace diag
