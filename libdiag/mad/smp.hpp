// Typed subnet management requests.
#pragma once

#include "mad/engine.hpp"
#include "model/attributes.hpp"

namespace diag {

inline Request smp_request(const Address& to, Attribute attribute, std::uint32_t modifier = 0) {
    return {.to = to,
            .mad_class = to.route ? MadClass::subnet_directed : MadClass::subnet,
            .attribute = attribute,
            .modifier = modifier};
}

// Reads one attribute of attributes.hpp. A garbled answer is asked for again.
template <class Wire>
Task<Result<Wire>> smp_get(Engine& engine, Address to, std::uint32_t modifier = 0,
                           Duration time_limit = Duration::max()) {
    Request request = smp_request(to, Wire::attribute, modifier);
    request.time_limit = time_limit;
    if constexpr (requires(Wire wire) { wire.is_plausible(); }) {
        request.is_plausible = [](const Request&, Bytes payload) { return decode<Wire>(payload).is_plausible(); };
    }
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    co_return decode<Wire>(reply->payload());
}

// Sent once. The answer is the attribute as it now is.
template <class Wire>
Task<Result<Wire>> smp_set(Engine& engine, Address to, std::uint32_t modifier, Wire value) {
    Request request = smp_request(to, Wire::attribute, modifier);
    request.method = Method::set;
    copy_from(value.bytes, 0, request.payload);
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    co_return decode<Wire>(reply->payload());
}

// For attributes in which any bytes make sense: one that looks odd is believed only when it comes twice.
using SmpBlock = WireBytes<64>;
using LooksOdd = std::function<bool(const SmpBlock&)>;
inline bool is_not_empty(const SmpBlock& block) { return block != SmpBlock{}; }
Task<Result<SmpBlock>> smp_get_block(Engine& engine, Request request, const LooksOdd& looks_odd);
// The blocks of a table, one for each modifier.
Task<Result<std::vector<SmpBlock>>> smp_get_blocks(Engine& engine, Address to, Attribute attribute,
                                                   const std::vector<std::uint32_t>& modifiers,
                                                   const LooksOdd& looks_odd);
Task<Result<std::string>> read_description(Engine& engine, Address to);

}  // namespace diag
