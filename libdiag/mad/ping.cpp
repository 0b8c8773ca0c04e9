#include "mad/ping.hpp"

namespace diag {

Task<Result<std::string>> ping(Engine& engine, Address to, std::uint32_t oui) {
    // With a time limit of its own, a silent server is not given up.
    const Request request{.to = to,
                          .mad_class = ping_class,
                          .attribute = {0, "ping"},
                          .time_limit = engine.options().timeout * (engine.options().retries + 1),
                          .oui = oui,
                          .single = true};
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    co_return std::string(reply->payload().begin(), std::ranges::find(reply->payload(), 0));
}

Result<void> answer_ping(Transport& transport, std::string_view name, Instant until) {
    const auto arrival = transport.receive(until);
    if (!arrival) return arrival.error();
    if (!*arrival || (*arrival)->timed_out || get((*arrival)->mad, mad_field::is_response) != 0) return {};
    Mad answer{};
    const auto header = std::span(answer).first(payload_offset(ping_class));
    copy_from((*arrival)->mad, 0, header);
    put(answer, mad_field::is_response, 1);
    put(answer, mad_field::method, static_cast<unsigned>(Method::get));
    std::ranges::copy(name.substr(0, mad_size - header.size() - 1), std::span(answer).subspan(header.size()).begin());
    return transport.send((*arrival)->from, answer, milliseconds(0), 0);
}

}  // namespace diag
