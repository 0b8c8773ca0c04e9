#include "mad/perf.hpp"

namespace diag {
namespace {

constexpr Attribute class_port_info{0x01, "PerfMgt ClassPortInfo"};

// Drivers that answer for a virtual function leave the versions and PortSelect at 0.
bool has_plausible_versions(const Request& /*request*/, Bytes payload) { return payload[0] <= 1 && payload[1] <= 1; }

bool echoes_port(const Request& request, Bytes payload) {
    const auto port = get(payload, port_select_field);
    return payload[0] == 0 && (port == 0 || port == get(request.payload, port_select_field));
}

Request perf_request(const Address& agent, Attribute attribute) {
    return {.to = agent, .mad_class = MadClass::performance, .attribute = attribute};
}

}  // namespace

Task<Result<PerfCapabilities>> read_perf_capabilities(Engine& engine, Address agent, Duration time_limit) {
    Request request = perf_request(agent, class_port_info);
    request.is_plausible = has_plausible_versions;
    request.time_limit = time_limit;
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    co_return PerfCapabilities{get_as<std::uint16_t>(reply->payload(), {16, 16}),
                               get_as<std::uint32_t>(reply->payload(), {32, 27})};
}

Task<Result<PerfPayload>> perf_get(Engine& engine, Address agent, Attribute attribute, PortNumber port) {
    constexpr std::uint16_t samples_control = 0x10;  // the only one whose first byte is not reserved
    Request request = perf_request(agent, attribute);
    put(request.payload, port_select_field, port);
    if (attribute.id != samples_control) request.is_plausible = echoes_port;
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    co_return decode<PerfPayload>(reply->payload());
}

Task<Result<void>> perf_clear(Engine& engine, Address agent, Attribute attribute, PortNumber port,
                              PerfPayload selection) {
    Request request = perf_request(agent, attribute);
    request.method = Method::set;
    copy_from(selection.bytes, 0, request.payload);
    put(request.payload, port_select_field, port);
    const Result<Reply> reply = co_await engine.ask(request);
    co_return reply ? Result<void>() : reply.error();
}

}  // namespace diag
