#include "mad/smp.hpp"

#include <algorithm>

namespace diag {
namespace {

Task<> read_block(Engine& engine, Request request, const LooksOdd& looks_odd, SmpBlock& block,
                  std::optional<Error>& failure) {
    if (failure) co_return;
    const Result<SmpBlock> read = co_await smp_get_block(engine, request, looks_odd);
    if (read) block = *read;
    if (!read && !failure) failure = read.error();
}

}  // namespace

Task<Result<SmpBlock>> smp_get_block(Engine& engine, Request request, const LooksOdd& looks_odd) {
    constexpr std::size_t most_reads = 6;
    std::vector<SmpBlock> seen;
    while (seen.size() < most_reads) {
        const Result<Reply> reply = co_await engine.ask(request);
        if (!reply) co_return reply.error();
        const auto block = decode<SmpBlock>(reply->payload());
        if (!looks_odd(block) || std::ranges::count(seen, block) != 0) co_return block;
        seen.push_back(block);
    }
    co_return Error{Cause::bad_reply, "the answer is garbled: it is different each time"}.in(to_string(request));
}

Task<Result<std::vector<SmpBlock>>> smp_get_blocks(Engine& engine, Address to, Attribute attribute,
                                                   const std::vector<std::uint32_t>& modifiers,
                                                   const LooksOdd& looks_odd) {
    std::vector<SmpBlock> blocks(modifiers.size());
    std::optional<Error> failure;
    const auto read = [&](std::size_t at) {
        return read_block(engine, smp_request(to, attribute, modifiers[at]), looks_odd, blocks[at], failure);
    };
    co_await for_each_index(blocks.size(), lanes_for(MadClass::subnet), read);
    if (failure) co_return *failure;
    co_return blocks;
}

Task<Result<std::string>> read_description(Engine& engine, Address to) {
    const LooksOdd is_not_ascii = [](const SmpBlock& block) {
        return std::ranges::any_of(block.bytes,
                                   [](std::uint8_t byte) { return byte != 0 && (byte < ' ' || byte > '~'); });
    };
    const auto block = co_await smp_get_block(engine, smp_request(to, NodeDescription::attribute), is_not_ascii);
    if (!block) co_return block.error();
    co_return decode<NodeDescription>(block->bytes).text();
}

}  // namespace diag
