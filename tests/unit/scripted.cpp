#include "scripted.hpp"

#include <stdexcept>

namespace diag::test {

std::vector<std::uint8_t> answer(const Sent& request, Bytes payload, std::uint16_t status) {
    std::vector<std::uint8_t> mad = request.mad;
    put(mad, mad_field::is_response, 1);
    put(mad, mad_field::status, status | (request.mad_class() == MadClass::subnet_directed ? 0x8000U : 0));
    copy_from(payload, 0, std::span(mad).subspan(payload_offset(request.mad_class())));
    return mad;
}

std::vector<std::uint8_t> table_answer(const Sent& request, const std::vector<Bytes>& records) {
    std::vector<std::uint8_t> mad = answer(request);
    mad.resize(payload_offset(MadClass::administration));
    for (const Bytes record : records) {
        const std::size_t words = (record.size() + 7) / 8;
        put(mad, mad_field::sa_record_words, words);
        mad.insert(mad.end(), record.begin(), record.end());
        mad.resize(mad.size() + 8 * words - record.size());
    }
    return mad;
}

Result<void> ScriptedTransport::enable(MadClass mad_class) {
    if (is_smp(mad_class) && !has_smi) return Error{Cause::unsupported, "no SMI"};
    enabled.insert(mad_class);
    return {};
}

Result<void> ScriptedTransport::send(const Address& to, Bytes mad, milliseconds timeout, unsigned retries) {
    if (auto usable = enable(get_as<MadClass>(mad, mad_field::mad_class)); !usable) return usable;
    const Sent request{to, {mad.begin(), mad.end()}, now_, retries};
    sent.push_back(request);
    const Instant give_up = now_ + timeout * (retries + 1);
    for (Instant attempt = now_; attempt < give_up; attempt += timeout) {
        Answer reply = script(request);
        if (!reply) continue;
        Instant ready = attempt + service_time(request);
        if (attempt == now_) {
            std::vector<Instant>& queue = queues_[to_string(to)];
            std::erase_if(queue, [&](Instant done) { return done <= now_; });
            if (!queue.empty()) ready = queue.back() + service_time({to, request.mad, queue.back(), retries});
            queue.push_back(ready);
            deepest_queue = std::max(deepest_queue, queue.size());
        }
        if (ready > give_up) break;
        due_.emplace(ready, std::pair(std::move(*reply), false));
        most_in_flight = std::max(most_in_flight, due_.size());
        return {};
    }
    if (reports_timeouts)
        due_.emplace(give_up, std::pair(std::vector(mad.begin(), mad.begin() + mad_header_size), true));
    most_in_flight = std::max(most_in_flight, due_.size());
    return {};
}

Result<std::optional<Arrival>> ScriptedTransport::receive(Instant until) {
    if (due_.empty() || due_.begin()->first > std::max(until, now_)) {
        if (until == Instant::max()) throw std::logic_error("the engine would wait for ever");
        now_ = std::max(now_, until);
        return std::optional<Arrival>();
    }
    auto next = due_.extract(due_.begin());
    now_ = std::max(now_, next.key());
    current_ = std::move(next.mapped().first);
    return std::optional(Arrival{current_, next.mapped().second});
}

LocalPort infiniband_port() {
    const UmadNode node{"umad0", "mlx5_0", 1};
    return {.device = "mlx5_0",
            .number = 1,
            .technology = Technology::infiniband,
            .state = PortState::active,
            .lid = Lid{1},
            .sm_lid = Lid{9},
            .sm_sl = 2,
            .gid = Gid::from(0xFEC0ULL << 48, {0x101}),
            .smi = node,
            .gsi = node};
}

Bench::Bench(LocalPort port, EngineOptions options)
    : wire(*new ScriptedTransport), session(std::move(port), std::unique_ptr<Transport>(&wire), std::move(options)) {}

NodeIndex FakeFabric::add(NodeType type, PortNumber ports, const std::string& description) {
    NodeInfo info;
    info.write({0, 16}, 0x0101);
    info.write(NodeInfo::type_field, static_cast<unsigned>(type));
    info.write(NodeInfo::port_count_field, ports);
    info.write(NodeInfo::guid_field, guid_base + (0x100 * (truth.nodes.size() + 1)));
    info.write(NodeInfo::vendor_id_field, 0x2C9);
    const NodeIndex index = truth.add_node(info).first;
    Node& node = truth.nodes[index];
    node.description = description;
    for (Port& port : node.ports) {
        PortInfo& port_info = port.info.emplace();
        port_info.write(PortInfo::state_field, 1);
        port_info.write(PortInfo::physical_state_field, 2);
        if (node.is_switch() && &port != node.ports.data()) continue;
        port_info.write(PortInfo::m_key_field, 0x5EC2E7);
        port_info.write(PortInfo::lid_field, index + 1);
        port_info.write(PortInfo::capability_mask_field, 0xC000);
    }
    return index;
}

void FakeFabric::link(PortRef one, PortRef other) {
    if (!truth.connect(one, other)) throw std::logic_error("those ports cannot be linked");
    for (const PortRef at : {one, other}) {
        port_info(at).write(PortInfo::state_field, 4);
        port_info(at).write(PortInfo::physical_state_field, 5);
        port_info(at).write(PortInfo::width_active_field, 2);
        port_info(at).write(PortInfo::speed_active_field, 4);
        port_info(at).write(PortInfo::ext_active_field, 4);
    }
}

void FakeFabric::unlink(PortRef one) {
    for (const PortRef at : {one, *truth.port(one).peer}) {
        port_info(at).write(PortInfo::state_field, 1);
        port_info(at).write(PortInfo::physical_state_field, 2);
        truth.port(at).peer.reset();
    }
}

std::optional<PortRef> FakeFabric::arrival_of(const Address& to) const {
    if (!to.route)
        return to.lid.value <= truth.nodes.size() ? std::optional(PortRef{to.lid.value - 1U, 1}) : std::nullopt;
    PortRef at{0, 1};
    for (const PortNumber& port : to.route->hops()) {
        const Node& node = truth.nodes[at.node];
        const bool forwards = node.is_switch() || &port == to.route->hops().data();
        if (!forwards || port > node.port_count() || !node.ports[port].peer) return std::nullopt;
        at = *node.ports[port].peer;
        if (stopped.contains(at.node)) return std::nullopt;
    }
    return at;
}

Answer FakeFabric::operator()(const Sent& request) const {
    const auto at = arrival_of(request.to);
    if (!at || silent.contains(at->node)) return std::nullopt;
    const Node& node = truth.nodes[at->node];
    if (request.attribute() == NodeInfo::attribute.id) {
        NodeInfo info = node.info;
        info.write(NodeInfo::local_port_field, at->port);
        info.write(NodeInfo::port_guid_field, node.guid().value + (node.is_switch() ? 0 : at->port));
        return answer(request, info.bytes);
    }
    if (request.attribute() == NodeDescription::attribute.id) {
        return answer(request, std::vector<std::uint8_t>(node.description->begin(), node.description->end()));
    }
    if (request.attribute() == SwitchInfo::attribute.id)
        return answer(request, node.switch_info.value_or(SwitchInfo{}).bytes);
    if (request.attribute() != PortInfo::attribute.id) return answer(request, {}, 0x0C);
    return answer(request, node.ports.at(request.read(mad_field::modifier)).info->bytes);
}

}  // namespace diag::test
